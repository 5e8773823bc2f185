#include "frontends/io/config/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <ranges>

#include "frontends/io/spelling.h"
#include "frontends/io/text.h"

namespace wholestep::config {
namespace {

/// Far more than any deck needs. It stops a data file that is given by mistake from being read whole.
constexpr int max_mebibytes = 1;
constexpr std::size_t max_problems_shown = 10;

std::vector<std::string> names_in(const Path& table, const std::vector<Path>& paths) {
  std::vector<std::string> names;
  for (const Path& path : paths) {
    if (parent_of(path) == table) names.push_back(path.back());
  }
  return names;
}

/// What was probably meant: the same name in another table, or else the nearest name in this one.
std::string advice(const Path& unknown, const std::vector<Path>& valid, Syntax syntax) {
  const auto is_spelt_out = [&](const Path& path) {
    return fmt::to_string(fmt::join(path, ".")) == fmt::to_string(fmt::join(unknown, "."));
  };
  if (syntax == Syntax::yaml && std::ranges::any_of(valid, is_spelt_out)) {
    return "write each part of it on a line of its own, indented under the last";
  }
  const std::vector<std::string> siblings = names_in(parent_of(unknown), valid);
  const std::string sibling = io::nearest(unknown.back(), siblings);
  const auto misplaced = std::ranges::find_if(valid, [&](const Path& path) { return path.back() == unknown.back(); });
  if (misplaced != valid.end()) return fmt::format("did you mean '{}'?", to_toml(*misplaced));
  if (siblings.empty()) return "no expression uses it";
  return fmt::format("the nearest valid name is '{}' (of {})", sibling, io::listed(siblings));
}

bool is_table(const Entry& entry) { return std::holds_alternative<Table>(entry.value); }

/// The keys of the deck as it was written that its replaced expressions used, and that have not been set themselves.
std::set<Path> keys_left_behind(const Document& written, const Document& overridden) {
  const auto is_kept = [&](const Path& key) {
    return overridden.contains(key) && overridden.at(key).origin == written.at(key).origin;
  };
  std::set<Path> keys;
  for (const auto& [key, entry] : written) {
    if (!std::holds_alternative<ExpressionText>(entry.value) || is_kept(key)) continue;
    try {
      for (const Formula& part : Formula(written, key, {"x", "y", "z", "t"}).parts()) {
        if (is_kept(part.key())) keys.insert(part.key());
      }
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): an override may replace a broken expression.
    }
  }
  return keys;
}

bool any_is_within(const std::set<Path>& keys, const Path& path) {
  const auto next = keys.lower_bound(path);
  return next != keys.end() && is_within(*next, path);
}

constexpr const char* text_origin = "<text>";

}  // namespace

Config::Config(const std::filesystem::path& file, const std::vector<std::string>& overrides, Syntax syntax)
    : Config(io::read_text(file, max_mebibytes), file, overrides, syntax) {}

Config Config::from_toml(std::string_view text, const std::vector<std::string>& overrides) {
  return {text, text_origin, overrides, Syntax::toml};
}

Config::Config(std::string_view text, std::filesystem::path file, const std::vector<std::string>& overrides,
               Syntax syntax)
    : file_(std::move(file)), syntax_(syntax), document_(parse_document(text, file_.string(), syntax)) {
  if (overrides.empty()) return;
  const Document written = document_;
  for (const std::string& assignment : overrides) apply_override(document_, assignment, syntax);
  left_behind_ = keys_left_behind(written, document_);
}

std::optional<std::filesystem::path> Config::file() const {
  return file_ == text_origin ? std::nullopt : std::optional(file_);
}

Key Config::section(std::string_view group, std::string_view name) {
  Key grouped = (*this)[group][name];
  const Key plain(*this, {std::string(name)});
  if (!plain.given() || !is_table(document_.at(plain.path_))) return grouped;
  if (grouped.given()) plain.refuse(fmt::format("is the same section as {}; keep one", to_toml(grouped.path_)));
  return (*this)[name];
}

Key Config::root_key(std::string_view name, const Path& home) {
  std::optional<Path> found;
  for (const Path& table : {Path{}, Path{"time"}, Path{"root"}}) {
    const Key key(*this, child_of(table, name));
    if (!key.given()) continue;
    if (found) key.refuse(fmt::format("is the same key as {}; keep one", to_toml(child_of(*found, name))));
    found = table;
  }
  const Path table = found.value_or(home);
  return table.empty() ? (*this)[name] : (*this)[table.front()][name];
}

bool Config::is_accounted_for(const Path& path) const {
  if (path.empty() || any_is_within(used_, path) || any_is_within(left_behind_, path)) return true;
  return is_table(document_.at(path)) && valid_.contains(path);
}

void Config::finish() const {
  std::vector<std::string> problems;
  for (const auto& [path, entry] : document_) {
    // One line for an unknown table says more than a line for each of its keys.
    if (is_accounted_for(path) || !is_accounted_for(parent_of(path))) continue;
    problems.push_back(fmt::format("{}: unknown {} '{}'; {}", entry.origin, is_table(entry) ? "table" : "key",
                                   to_toml(path), advice(path, valid_in_order_, syntax_)));
    if (problems.size() == max_problems_shown) break;
  }
  problems.insert(problems.end(), postponed_problems_.begin(), postponed_problems_.end());
  if (!problems.empty()) throw InputError(fmt::format("{}", fmt::join(problems, "\n")));
}

std::string Config::misspelling_of(std::string_view key) const {
  for (const auto& [path, entry] : document_) {
    if (io::typing_distance(to_toml(path), key) <= 2) return entry.origin + ": " + to_toml(path);
  }
  return {};
}

bool Config::is_used_by_another(const Path& key) const {
  return std::ranges::any_of(
      formulas_, [&](const auto& entry) { return entry.first != key && entry.second.uses_any({{key, {}}}); });
}

std::vector<NamedNumber> Config::named_numbers() const {
  std::map<Path, NamedNumber> found;
  for (const auto& [reader, formula] : formulas_) {
    if (is_within(reader, {"output"})) continue;
    for (const Formula& part : formula.parts()) {
      if (part.uses_coordinates()) {
        for (const Path& key : part.keys_in_steps()) {
          if (found.contains(key)) found[key].moves_step_in = part.key();
        }
        continue;
      }
      const Path& key = part.key();
      if (!found.contains(key)) found[key] = {key, part, signs_.contains(key) ? signs_.at(key) : Sign::any};
      if (!live_.contains(reader) && (reader == key || !found[key].fixed_by)) found[key].fixed_by = reader;
    }
  }
  const auto numbers = std::views::values(found);
  return {numbers.begin(), numbers.end()};
}

std::string Config::resolved_line(const Path& key) const {
  const Value& value = document_.at(key).value;
  // An empty table can mean something, so it is kept. The others have headers of their own.
  if (std::holds_alternative<Table>(value)) {
    const auto next = document_.upper_bound(key);
    return next != document_.end() && is_within(next->first, key) ? "" : to_toml(Path{key.back()}) + " = {}\n";
  }
  const auto setting = settings_.find(to_toml(key));
  const bool evaluated = std::holds_alternative<ExpressionText>(value) && setting != settings_.end();
  return fmt::format("{} = {}{}\n", to_toml(Path{key.back()}), to_toml(value),
                     evaluated ? "  # " + setting->second : "");
}

std::string Config::resolved() const {
  std::vector<Path> keys = valid_in_order_;
  std::ranges::set_difference(used_, valid_, std::back_inserter(keys));
  std::erase_if(keys, [&](const Path& key) { return !document_.contains(key); });

  // TOML has no way back to the top level, so it comes first.
  std::vector<Path> tables{Path{}};
  std::map<Path, std::string> bodies{{Path{}, ""}};
  for (const Path& key : keys) {
    if (!bodies.contains(parent_of(key))) tables.push_back(parent_of(key));
    bodies[parent_of(key)] += resolved_line(key);
  }
  std::vector<std::string> blocks;
  for (const Path& table : tables) {
    if (bodies[table].empty()) continue;
    blocks.push_back(table.empty() ? bodies[table] : fmt::format("[{}]\n{}", to_toml(table), bodies[table]));
  }
  return fmt::format("{}", fmt::join(blocks, "\n"));
}

}  // namespace wholestep::config
