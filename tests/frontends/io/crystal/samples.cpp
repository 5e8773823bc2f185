#include "tests/frontends/io/crystal/samples.h"

namespace wholestep::testing {

std::string with(std::string text, std::string_view old_text, std::string_view new_text) {
  std::size_t at = text.find(old_text);
  REQUIRE(at != std::string::npos);
  for (; at != std::string::npos; at = text.find(old_text, at + new_text.size())) {
    text.replace(at, old_text.size(), new_text);
  }
  return text;
}

std::string without(std::string text, std::string_view first, std::string_view next) {
  const std::size_t start = text.find(first);
  return text.erase(start, next.empty() ? std::string::npos : text.find(next, start + 1) - start);
}

SampleFolder::SampleFolder() {
  write("model.cif", sample_structure);
  write("data.cif_pets", sample_data);
}

io::StructureFile SampleFolder::structure(const std::string& text, const io::StructureChoice& choice) {
  write("model.cif", text);
  return io::read_structure(folder_ / "model.cif", choice, listen());
}

io::DataFile SampleFolder::data(const std::string& text) {
  write("data.cif_pets", text);
  return io::read_data(folder_ / "data.cif_pets", listen());
}

io::ExperimentFolder SampleFolder::experiment(const std::string& text, const std::vector<std::string>& overrides) {
  write("experiment.yaml", text);
  return io::load_experiment(folder_.path(), overrides, listen());
}

io::Warn SampleFolder::listen() {
  warnings_.clear();
  return [this](std::string_view message) { warnings_.append(message).append("\n"); };
}

}  // namespace wholestep::testing
