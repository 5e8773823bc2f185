#include <fmt/core.h>
#include <wholestep/error.h>

#include <map>
#include <sstream>

#include "frontends/cli/commands.h"
#include "frontends/cli/console.h"
#include "frontends/io/file.h"
#include "frontends/io/spelling.h"
#include "frontends/workflows/common/ranks.h"
#include "frontends/workflows/common/text.h"

namespace wholestep::cli {
namespace {

namespace fs = std::filesystem;

/// The deck, or the folder of the experiment, by name.
std::map<std::string, fs::path> find_examples() {
  const fs::path folder = (fs::canonical("/proc/self/exe").parent_path() / WHOLESTEP_EXAMPLES).lexically_normal();
  if (!fs::is_directory(folder)) throw Error(fmt::format("the examples are missing from {}", folder.string()));
  std::map<std::string, fs::path> examples;
  for (const fs::path& entry : fs::directory_iterator(folder)) {
    if (entry.extension() == ".toml" || fs::exists(entry / "experiment.yaml")) examples[entry.stem()] = entry;
  }
  return examples;
}

fs::path main_file(const fs::path& example) {
  return fs::is_directory(example) ? example / "experiment.yaml" : example;
}

/// The text of an example as it would be in the working folder, and not in examples/ below it.
std::string moved_up(std::string text) {
  for (const std::string_view step : {" examples/", "\"../"}) {
    for (std::size_t at = 0; (at = text.find(step, at)) != std::string::npos;) text.erase(++at, step.size() - 1);
  }
  return text;
}

/// The comment with which a text starts, line by line.
std::vector<std::string> heading_of(const std::string& text) {
  std::vector<std::string> heading;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line) && line.starts_with('#');) heading.push_back(line.erase(0, 2));
  return heading;
}

/// The name of each example deck and experiment, and what it shows.
void list_examples() {
  for (const auto& [name, example] : find_examples()) {
    const std::string title = heading_of(io::read_file(main_file(example))).at(0);
    print(fmt::format("{:<26}{}\n", name, title.substr(0, title.find_first_of(".:"))));
  }
}

/// Into the working folder. A deck is printed too, so that it can be sent elsewhere.
void copy_example(const std::string& name) {
  const std::map<std::string, fs::path> examples = find_examples();
  if (!examples.contains(name)) {
    std::vector<std::string> names;
    for (const auto& [known, example] : examples) names.push_back(known);
    throw InputError(fmt::format("there is no example '{}'; the nearest is {}, and 'wholestep init' lists them", name,
                                 io::nearest(name, names)));
  }
  const fs::path& example = examples.at(name);
  const fs::path target = example.filename();
  const std::string text = moved_up(io::read_file(main_file(example)));
  std::error_code ignored;
  const bool is_deck = !fs::is_directory(example);
  if (is_deck && fs::equivalent(target, "/proc/self/fd/1", ignored)) return print(text);
  if (fs::exists(fs::symlink_status(target)) &&
      !(is_deck && fs::is_regular_file(target) && io::read_file(target) == text))
    throw InputError(fmt::format("{} exists here already, and is left as it is", target.string()));

  if (fs::is_directory(example)) {
    fs::create_directory(target);
    for (const fs::directory_entry& file : fs::directory_iterator(example)) {
      if (file.is_regular_file()) io::write_file(target / file.path().filename(), io::read_file(file));
    }
  }
  io::write_file(main_file(target), text);
  if (is_deck) return print(fmt::format("{}\n# Wrote {}\n", text, target.string()));
  print(fmt::format("Wrote {}\n\n", target.string()));
  for (const std::string& line : heading_of(text)) print(line + "\n");
}

void show_devices() {
  Device automatic = Device::cpu;
  for (const auto& [device, description, problem, memory_bytes] : devices()) {
    print(fmt::format("{}: {}\n", workflows::name_of(device), description.empty() ? "none" : description));
    if (!problem.empty()) print(fmt::format("  unusable: {}\n", problem));
    if (device == Device::cuda && problem.empty()) automatic = Device::cuda;
  }
  const char* proviso = automatic == Device::cuda ? " for a case that fits and gains from it, and otherwise cpu" : "";
  print(fmt::format("--device auto takes {}{}\n", workflows::name_of(automatic), proviso));
}

std::string folder_line(const CacheInfo& cache) {
  return fmt::format("folder: {}\n", cache.folder ? cache.folder->string() : "none; set WHOLESTEP_CACHE_DIR or HOME");
}

void show_cache() {
  const CacheInfo cache = cache_info();
  print(fmt::format("{}entries: {}\nsize: {}\nlimit: {}\n", folder_line(cache), cache.entries,
                    workflows::format_bytes(cache.bytes), workflows::format_bytes(cache.most_bytes)));
}

void empty_cache() {
  const CacheInfo removed = clear_cache();
  print(fmt::format("{}removed: {}\nfreed: {}\n", folder_line(removed), removed.entries,
                    workflows::format_bytes(removed.bytes)));
}

}  // namespace

void add_utility_commands(CLI::App& app) {
  const auto example = std::make_shared<std::optional<std::string>>();
  const auto init = [example] { *example ? copy_example(**example) : list_examples(); };
  app.add_subcommand("init", "Write and print a commented deck or experiment to start from")
      ->callback([init] { workflows::on_lead(init); })
      ->add_option("NAME", *example, "Which one; leave it out for a list")
      ->type_name("");
  app.add_subcommand("devices", "Show the devices, and why any is unusable")->callback(show_devices);
  CLI::App& cache = *app.add_subcommand("cache", "Show or empty the cache of compiled code")->require_subcommand(1);
  cache.add_subcommand("info", "Show where the cache is and what it holds")->callback(show_cache);
  cache.add_subcommand("clear", "Delete the cache's entries")->callback([] { workflows::on_lead(empty_cache); });
}

}  // namespace wholestep::cli
