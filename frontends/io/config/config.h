#pragma once

#include <wholestep/system.h>

#include <cstdint>
#include <filesystem>
#include <limits>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "frontends/io/config/document.h"
#include "frontends/io/config/formula.h"

namespace wholestep::config {

/// Values by dotted key, as TOML and with expressions evaluated. Equal values have equal text.
using Settings = std::map<std::string, std::string>;

/// A key that holds one number, be that a literal, an expression or a default.
struct NamedNumber {
  Path key;
  Formula formula;
  /// What its readers asked of it.
  Sign sign = Sign::any;
  /// A key that is read only once, and that is this one or uses it. A study can vary the number if there is none.
  std::optional<Path> fixed_by;
  /// A key whose value has a step, at a place or a time that depends on this number.
  std::optional<Path> moves_step_in;
};

class Config;

/// A place in a deck, whether or not anything is written there. Naming a key makes it valid; reading it uses it.
///
/// A value of the wrong type or range is an InputError at once. A key that is missing reads as a harmless value and
/// is reported by Config::finish, because only when all valid names are known can a misspelling be recognised.
class Key {
 public:
  [[nodiscard]] Key operator[](std::string_view name) const;
  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] bool given() const;
  [[nodiscard]] bool is_table() const;
  /// All that is written below this key, relative to it, without making any of it valid.
  [[nodiscard]] std::vector<Path> contents() const;
  /// Those in this table.
  [[nodiscard]] std::vector<std::string> names() const;
  /// Writes the value into the deck unless it has one.
  Key defaults_to(Value value) const;
  /// Promises that the key is evaluated again when a study varies it, or any number that it uses.
  Key live() const;

  /// Takes a string here for an expression.
  Key as_expression() const;

  /// The text of a string, of an expression or of a number, which is not evaluated.
  std::string expression() const;
  double real() const;
  double positive_real() const;
  double non_negative_real() const;
  double real(Sign sign) const;
  std::int64_t integer(std::int64_t least, std::int64_t most = std::numeric_limits<std::int64_t>::max()) const;
  std::vector<double> reals() const;
  std::vector<std::int64_t> integers(std::int64_t least, std::int64_t most) const;
  bool boolean() const;
  std::string text() const;
  std::vector<std::string> texts() const;
  /// In YAML, the choices must be in lower case, and may be written in any.
  std::string one_of(const std::vector<std::string>& choices) const;
  std::vector<std::string> some_of(const std::vector<std::string>& choices) const;
  /// Finite numbers, one for each of the named columns in every row.
  Rows rows(const std::vector<std::string>& columns) const;
  /// Absolute. A relative path starts at the deck's folder.
  std::filesystem::path file() const;
  /// Puts this text among the settings in place of the value, such as a file's checksum in place of its path.
  void identify_by(const std::string& text) const;
  /// A number or an expression that may depend on the given coordinates.
  Formula formula(const std::vector<std::string>& coordinates) const;
  Formula live_formula(const std::vector<std::string>& coordinates) const { return live().formula(coordinates); }

  /// Counts the key as used without reading it. False if it is absent, or was used already.
  bool set_aside() const;

  /// Refuses text from this key that cannot name a file.
  void expect_path(const std::string& text) const;

  /// Where it is written, or else the table that should hold it: "deck.toml:12" or "--set mesh.nx=64".
  [[nodiscard]] std::string origin() const;
  /// Whether its value is from an override.
  [[nodiscard]] bool is_overridden() const { return given() && origin().starts_with("--"); }
  /// Such as "deck.toml:12: mesh.nx", to start a message with.
  [[nodiscard]] std::string context() const;
  [[noreturn]] void refuse(const std::string& problem) const;
  /// Has Config::finish report the problem, after any unknown key that may be its cause.
  void refuse_later(const std::string& problem) const;

 private:
  friend class Config;
  Key(Config& config, Path path) : config_(&config), path_(std::move(path)) {}

  /// Null if the key is missing.
  [[nodiscard]] Value* use() const;
  template <class T>
  T read(std::string_view wanted) const;
  template <class T>
  T recorded(T value) const;
  void expect_table() const;
  [[nodiscard]] std::int64_t whole_number(double number) const;
  [[nodiscard]] std::int64_t within(std::int64_t value, std::int64_t least, std::int64_t most) const;
  void expect_choice(const std::string& value, const std::vector<std::string>& choices) const;

  Config* config_;
  Path path_;
};

/// A deck or an experiment that remembers what was asked of it, so that nothing in it is silently ignored.
class Config {
 public:
  /// Reads the file and applies each "table.key=value" in turn.
  Config(const std::filesystem::path& file, const std::vector<std::string>& overrides, Syntax syntax = Syntax::toml);
  /// The same for text in memory. Its relative paths start at the working folder.
  [[nodiscard]] static Config from_toml(std::string_view text, const std::vector<std::string>& overrides = {});

  [[nodiscard]] Key operator[](std::string_view name) { return Key(*this, {})[name]; }

  /// The table of a section, wherever the deck has put it: [group.name], or plain [name].
  [[nodiscard]] Key section(std::string_view group, std::string_view name);
  /// A key of the root section, which is at the top level, in [time] or in [root]. If it is in none, that in `home`.
  [[nodiscard]] Key root_key(std::string_view name, const Path& home);

  /// Call after reading. Throws an InputError that lists the keys that nothing used, then those that are missing.
  void finish() const;

  /// The entry whose dotted key is a slip or two away from `key`, as Key::context gives it; empty if there is none.
  [[nodiscard]] std::string misspelling_of(std::string_view key) const;

  /// Whether the expression of any other key that has been read names it.
  [[nodiscard]] bool is_used_by_another(const Path& key) const;

  /// There is none for text in memory.
  [[nodiscard]] std::optional<std::filesystem::path> file() const;

  /// What has been read so far.
  [[nodiscard]] const Settings& settings() const { return settings_; }

  /// The numbers that have been read so far and all those that they use, except as settings of [output].
  [[nodiscard]] std::vector<NamedNumber> named_numbers() const;

  /// A deck for the same case that runs from any folder: overrides applied, defaults filled in and paths absolute.
  [[nodiscard]] std::string resolved() const;

 private:
  friend class Key;

  Config(std::string_view text, std::filesystem::path file, const std::vector<std::string>& overrides, Syntax syntax);

  [[nodiscard]] bool is_accounted_for(const Path& path) const;
  [[nodiscard]] std::string resolved_line(const Path& key) const;

  std::filesystem::path file_;
  Syntax syntax_;
  Document document_;
  /// The tables and keys that have been named, and the order in which they first were.
  std::set<Path> valid_;
  std::vector<Path> valid_in_order_;
  std::set<Path> used_;
  /// Used by an expression that an override has replaced, and so no mistake.
  std::set<Path> left_behind_;
  std::set<Path> live_;
  /// Of each key that was read as a number or a formula.
  std::map<Path, Formula> formulas_;
  std::map<Path, Sign> signs_;
  std::vector<std::string> postponed_problems_;
  Settings settings_;
};

}  // namespace wholestep::config
