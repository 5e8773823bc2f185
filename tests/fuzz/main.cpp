// libFuzzer's entry points. WHOLESTEP_FUZZ_TARGET names the parser; without it, the names are listed.

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>

#include "tests/fuzz/target.h"
#include "tests/support/scratch.h"

namespace wholestep::fuzz {
namespace {

Target chosen_target() {
  const char* name = std::getenv("WHOLESTEP_FUZZ_TARGET");
  std::vector<Target> targets;
  for (const auto group : {text_targets, case_targets, netcdf_targets, stored_format_targets})
    std::ranges::copy(group(), std::back_inserter(targets));
  const auto found = std::ranges::find(targets, name != nullptr ? name : "", &Target::name);
  if (found != targets.end()) return *found;
  for (const Target& target : targets) fmt::print("{}\n", target.name);
  std::exit(name != nullptr ? EXIT_FAILURE : EXIT_SUCCESS);
}

Target target_in_use;

}  // namespace

std::filesystem::path scratch_file(std::string_view name) {
  static const testing::ScratchFolder folder;
  return folder / name;
}

std::filesystem::path file_with(std::string_view bytes, std::string_view name) {
  testing::write_text(scratch_file(name), bytes);
  return scratch_file(name);
}

std::vector<std::filesystem::path> samples_in(std::string_view folder, std::string_view extension) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry :
       std::filesystem::recursive_directory_iterator(std::filesystem::path(WHOLESTEP_SOURCES) / folder)) {
    if (entry.path().extension() == extension) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

Seeds contents_of(const std::vector<std::filesystem::path>& files) {
  Seeds contents(files.size());
  std::ranges::transform(files, contents.begin(), testing::read_text);
  return contents;
}

// The first argument is the corpus, unless a finding is being repeated.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  target_in_use = chosen_target();
  setenv("WHOLESTEP_CACHE_DIR", scratch_file("cache").c_str(), 1);
  const std::filesystem::path corpus = *count > 1 ? (*arguments)[1] : "";
  if (!is_directory(corpus)) return 0;
  int number = 0;
  for (const std::string& seed : target_in_use.seeds()) {
    testing::write_text(corpus / fmt::format("seed-{}", ++number), seed);
    try {
      target_in_use.parse(seed);
    } catch (const InputError& error) {
      fmt::print(stderr, "seed-{} is refused, so it reaches little: {}\n", number, error.what());
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) try {
  target_in_use.parse({bytes, size});
  return 0;
} catch (const InputError&) {
  return 0;
}

}  // namespace wholestep::fuzz
