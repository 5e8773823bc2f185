#include "frontends/io/config/formula.h"

#include <fmt/format.h>
#include <wholestep/ops.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <set>

#include "frontends/io/spelling.h"

namespace wholestep::config {
namespace {

constexpr std::string_view root_section = "root";
constexpr const char* imaginary_unit = "i";

Path split_at_colons(const std::string& name) {
  Path path(1);
  for (const char letter : name) {
    if (letter == ':') {
      path.emplace_back();
    } else {
      path.back() += letter;
    }
  }
  return path;
}

/// A name for the value of a key that no coordinate can have.
std::string variable_for(const Path& key) { return ":" + to_toml(key); }

bool is_usual_coordinate(std::string_view name) { return name == "x" || name == "y" || name == "z" || name == "t"; }

}  // namespace

struct Formula::Definition {
  Path key;
  Expression expression;
  /// The places of the keys that it names.
  std::vector<std::size_t> uses;
  /// Itself, or through those keys.
  bool uses_coordinates = false;
};

class Formula::Linker {
 public:
  Linker(const Document& document, const std::vector<std::string>& coordinates)
      : document_(document), coordinates_(coordinates) {}

  std::vector<Definition> link(const Path& key) && {
    define(key);
    return std::move(definitions_);
  }

 private:
  /// Returns the key's place among the definitions.
  std::size_t define(const Path& key) {
    if (const auto defined = places_.find(key); defined != places_.end()) return defined->second;
    enter(key);
    Definition definition{key, current_expression()};
    for (Term& term : definition.expression) {
      if (const auto* name = std::get_if<std::string>(&term)) term = resolve(*name, definition);
    }
    chain_.pop_back();
    definitions_.push_back(std::move(definition));
    return places_[key] = definitions_.size() - 1;
  }

  void enter(const Path& key) {
    if (const auto start = std::ranges::find(chain_, key); start != chain_.end()) {
      std::string cycle;
      std::for_each(start, chain_.end(), [&](const Path& link) { cycle += to_toml(link) + " -> "; });
      fail(fmt::format("is part of a cycle: {}{}", cycle, to_toml(key)));
    }
    if (chain_.size() > max_expression_depth) {
      fail(fmt::format("continues a chain of more than {} references", max_expression_depth));
    }
    chain_.push_back(key);
  }

  [[nodiscard]] Expression current_expression() const {
    const Value& value = document_.at(chain_.back()).value;
    if (const auto* expression = std::get_if<ExpressionText>(&value)) {
      return parse_expression(expression->text, context());
    }
    if (const auto* integer = std::get_if<std::int64_t>(&value)) return {static_cast<double>(*integer)};
    if (const auto* real = std::get_if<double>(&value)) {
      if (!std::isfinite(*real)) fail("must be finite, not " + to_toml(value));
      return {*real};
    }
    if (std::holds_alternative<std::string>(value)) {
      fail(fmt::format("must be a number, not the string {0}; an expression is written {{ expr = {0} }}",
                       to_toml(value)));
    }
    fail(fmt::format("must be a number or {{ expr = \"...\" }}, not {}", to_toml(value)));
  }

  Term resolve(const std::string& name, Definition& user) {
    // A parameter may be called e, or after an axis that there is not.
    const bool is_parameter = document_.contains({"parameters", name});
    const bool is_key = name == imaginary_unit && find_key(name);
    if (std::ranges::count(coordinates_, name) > 0 ? !is_key : is_usual_coordinate(name) && !is_parameter) {
      user.uses_coordinates = true;
      return coordinate(name);
    }
    if (name == "pi") return std::numbers::pi;
    if (name == "e" && !is_parameter) return std::numbers::e;
    const std::optional<Path> key = find_key(name);
    if (!key) {
      fail(fmt::format("uses '{}', which the deck does not define; the nearest name is '{}'", name, suggestion(name)));
    }
    user.uses.push_back(define(*key));
    user.uses_coordinates |= definitions_[user.uses.back()].uses_coordinates;
    return variable_for(*key);
  }

  [[nodiscard]] std::string coordinate(const std::string& name) const {
    if (std::ranges::find(coordinates_, name) != coordinates_.end()) return name;
    const std::string user = to_toml(chain_.front());
    if (coordinates_.empty()) fail(fmt::format("uses the coordinate {}, but {} is a single number", name, user));
    fail(fmt::format("uses the coordinate {}, but {} may depend only on {}", name, user, io::listed(coordinates_)));
  }

  [[nodiscard]] std::optional<Path> find_key(const std::string& name) {
    const Path spelt = split_at_colons(name);
    if (spelt.size() > 1) return find_in(section_of(parent_of(spelt)), spelt.back());
    const std::optional<Path> local = find_in(section_of(parent_of(chain_.back())), name);
    const std::optional<Path> nearby = local ? local : find_in(std::string(root_section), name);
    return nearby ? nearby : find_in("parameters", name);
  }

  [[nodiscard]] std::optional<Path> find_in(const std::string& section, const std::string& name) {
    if (spellings_.empty()) list_spellings();
    const auto found = spellings_.find({section, name});
    if (found == spellings_.end()) return std::nullopt;
    const std::vector<Path>& keys = found->second;
    if (keys.size() > 1)
      fail(fmt::format("uses '{}', which could be {} or {}", name, to_toml(keys[0]), to_toml(keys[1])));
    return keys.front();
  }

  void list_spellings() {
    for (const auto& [key, entry] : document_) {
      if (!std::holds_alternative<Table>(entry.value))
        spellings_[{section_of(parent_of(key)), key.back()}].push_back(key);
    }
  }

  /// The nearest name, spelt as the current key would have to spell it.
  [[nodiscard]] std::string suggestion(const std::string& name) const {
    const std::string own_section = section_of(parent_of(chain_.back()));
    std::vector<std::string> names = coordinates_;
    names.insert(names.end(), {"pi", "e"});
    for (const auto& [key, entry] : document_) {
      if (std::holds_alternative<Table>(entry.value) || key == chain_.back()) continue;
      const std::string section = section_of(parent_of(key));
      names.push_back(section + ":" + key.back());
      if (key.back() == name) return names.back();
      if (section == own_section || section == root_section || section == "parameters") names.push_back(key.back());
    }
    return io::nearest(name, names);
  }

  [[nodiscard]] std::string context() const {
    return document_.at(chain_.back()).origin + ": " + to_toml(chain_.back());
  }

  [[noreturn]] void fail(const std::string& problem) const { throw InputError(context() + " " + problem); }

  const Document& document_;
  const std::vector<std::string>& coordinates_;
  /// The keys being defined, each used by the one before.
  std::vector<Path> chain_;
  std::map<Path, std::size_t> places_;
  std::vector<Definition> definitions_;
  /// The keys by section and name. Most formulas are plain numbers, so it is filled only when a name is looked up.
  std::map<std::pair<std::string, std::string>, std::vector<Path>> spellings_;
};

std::string section_of(Path table) {
  if (table.empty() || table == Path{"time"}) return std::string(root_section);
  if (table.size() > 1 && (table.front() == "fields" || table.front() == "species")) table.erase(table.begin());
  return fmt::format("{}", fmt::join(table, ":"));
}

Formula::Formula(const Document& document, const Path& key, const std::vector<std::string>& coordinates)
    : definitions_(std::make_shared<const std::vector<Definition>>(Linker(document, coordinates).link(key))),
      place_(definitions_->size() - 1) {}

const Formula::Definition& Formula::definition() const { return (*definitions_)[place_]; }

const Path& Formula::key() const { return definition().key; }

std::vector<Formula> Formula::parts() const {
  if (!definitions_) return {};
  std::vector<Formula> parts;
  std::set<std::size_t> needed{place_};
  while (!needed.empty()) {
    Formula& part = parts.emplace_back(this->part(false));
    part.place_ = needed.extract(std::prev(needed.end())).value();
    needed.insert(part.definition().uses.begin(), part.definition().uses.end());
  }
  std::ranges::reverse(parts);
  return parts;
}

Tensor Formula::evaluate(Variables coordinates, const Numbers& numbers) const {
  Variables variables = std::move(coordinates);
  variables.emplace(imaginary_unit, std::complex(0.0, 1.0));
  Tensor value = 0.0;
  for (const Formula& part : parts()) {
    const Path& key = part.key();
    value = numbers.contains(key) ? numbers.at(key) : config::evaluate(part.definition().expression, variables);
    variables.emplace(variable_for(key), value);
  }
  return takes_imaginary_part_ ? imag(value) : real(value);
}

bool Formula::is_complex() const {
  const auto is_unit = [](const Term& term) {
    const auto* name = std::get_if<std::string>(&term);
    return name != nullptr && *name == imaginary_unit;
  };
  return std::ranges::any_of(
      parts(), [&](const Formula& part) { return std::ranges::any_of(part.definition().expression, is_unit); });
}

Formula Formula::part(bool imaginary) const {
  Formula chosen = *this;
  chosen.takes_imaginary_part_ = imaginary;
  return chosen;
}

bool Formula::uses_any(const Numbers& numbers) const {
  return std::ranges::any_of(parts(), [&](const Formula& part) { return numbers.contains(part.key()); });
}

bool Formula::uses_coordinates() const { return definitions_ && definition().uses_coordinates; }

std::set<Path> Formula::keys_in_steps() const {
  struct Dependence {
    std::set<Path> keys;
    bool on_coordinates = false;
  };
  std::set<Path> found;
  std::vector<Dependence> stack;
  auto next_use = definition().uses.begin();
  for (const Term& term : definition().expression) {
    Dependence result;
    if (const auto* name = std::get_if<std::string>(&term); name != nullptr && !name->starts_with(':')) {
      result.on_coordinates = true;
    } else if (name != nullptr) {
      Formula used = *this;
      used.place_ = *next_use++;
      result.on_coordinates = used.uses_coordinates();
      for (const Formula& part : used.parts()) result.keys.insert(part.key());
    } else if (const auto* call = std::get_if<Call>(&term)) {
      for (std::size_t i = 0; i < call->arguments; ++i, stack.pop_back()) {
        result.keys.merge(stack.back().keys);
        result.on_coordinates |= stack.back().on_coordinates;
      }
      if (is_step(*call->function) && result.on_coordinates) found.insert(result.keys.begin(), result.keys.end());
    }
    stack.push_back(std::move(result));
  }
  return found;
}

bool Formula::is_same_as(const Formula& other, const Numbers& numbers) const {
  return definitions_ && other.definitions_ && source(numbers) == other.source(numbers);
}

// The key that is left when those that only refer to another have been followed.
const Path& Formula::source(const Numbers& numbers) const {
  const Definition* last = &definition();
  while (last->expression.size() == 1 && !last->uses.empty() && !numbers.contains(last->key)) {
    last = &(*definitions_)[last->uses.front()];
  }
  return last->key;
}

}  // namespace wholestep::config
