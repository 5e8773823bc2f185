#include "frontends/workflows/study/catalogue.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "frontends/io/spelling.h"

namespace wholestep::workflows {
namespace {

Input input_for(const Setup& setup, std::size_t index) {
  const NamedNumber& number = setup.numbers[index];
  const std::vector<Parameter>& parameters = setup.model.system.parameters;
  const auto parameter = std::ranges::find(parameters, to_toml(number.key), key_of);
  if (parameter != parameters.end()) {
    return {
        parameter->name, Input::Kind::parameter, static_cast<std::size_t>(parameter - parameters.begin()), {}, number};
  }
  return {"", number.key == setup.dt_key ? Input::Kind::time_step : Input::Kind::number, index, {}, number};
}

std::string dotted_name(const Path& key) { return to_toml(key); }
std::string qualified_name(const Path& key) { return section_of(parent_of(key)) + ":" + key.back(); }
std::string bare_name(const Path& key) { return key.back(); }

bool is_fixed(const Input& input) { return input.number.fixed_by.has_value(); }

std::string why_fixed(const NamedNumber& number) {
  const std::string reason = "is settled before anything is compiled";
  if (number.fixed_by == number.key) return "it " + reason;
  return fmt::format("{} depends on it, and {}", to_toml(*number.fixed_by), reason);
}

}  // namespace

Catalogue::Catalogue(const Setup& setup) {
  for (std::size_t i = 0; i < setup.numbers.size(); ++i) entries_.push_back(input_for(setup, i));
  for (std::size_t i = 0; i < setup.model.system.fields.size(); ++i) {
    entries_.push_back({setup.model.system.fields[i].name, Input::Kind::initial_field, i, setup.model.shape()});
  }
  std::ranges::sort(entries_, {}, &Input::place);

  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (!entries_[i].name.empty()) meanings_[entries_[i].name] = {i};
  }
  for (const auto spell : std::array{dotted_name, qualified_name, bare_name}) {
    decltype(meanings_) more;
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (!entries_[i].is_field()) more[spell(entries_[i].number.key)].push_back(i);
    }
    meanings_.merge(more);
  }
}

std::string Catalogue::shortest_name(std::size_t entry) const {
  if (!entries_[entry].name.empty()) return entries_[entry].name;
  const Path& key = entries_[entry].number.key;
  for (const std::string& name : {bare_name(key), qualified_name(key)}) {
    if (meanings_.at(name) == std::vector{entry}) return name;
  }
  return dotted_name(key);
}

std::vector<Input> Catalogue::inputs() const {
  std::vector<Input> inputs;
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (!is_fixed(entries_[i])) inputs.emplace_back(entries_[i]).name = shortest_name(i);
  }
  return inputs;
}

std::optional<Input> Catalogue::find(const std::string& name, const std::string& context) const {
  if (!meanings_.contains(name)) return std::nullopt;
  const std::vector<std::size_t>& meanings = meanings_.at(name);
  if (meanings.size() > 1) {
    std::vector<std::string> names(meanings.size());
    std::ranges::transform(meanings, names.begin(), [&](std::size_t entry) { return shortest_name(entry); });
    throw InputError(fmt::format("{} could be {}", context, io::listed(names, "or")));
  }
  Input input = entries_[meanings.front()];
  if (is_fixed(input)) throw InputError(fmt::format("{} cannot be varied: {}", context, why_fixed(input.number)));
  input.name = name;
  return input;
}

}  // namespace wholestep::workflows
