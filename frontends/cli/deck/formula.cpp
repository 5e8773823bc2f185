#include "frontends/cli/deck/formula.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <ranges>
#include <set>

#include "frontends/io/spelling.h"

namespace wholestep::cli {
namespace {

constexpr std::string_view root_section = "root";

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

bool is_coordinate(std::string_view name) { return name == "x" || name == "y" || name == "z" || name == "t"; }

std::set<std::string> names_in(const Expression& expression) {
  std::set<std::string> names;
  for (const Term& term : expression) {
    if (const auto* name = std::get_if<std::string>(&term)) names.insert(*name);
  }
  return names;
}

/// The key that is left when those that only refer to another have been followed. Each of them follows its key.
const Path& source_of(const std::vector<Formula::Definition>& definitions, const Numbers& numbers) {
  auto last = definitions.end() - 1;
  while (last != definitions.begin() && last->expression.size() == 1 && !numbers.contains(last->key)) --last;
  return last->key;
}

class Linker {
 public:
  Linker(const Document& document, const std::vector<std::string>& coordinates)
      : document_(document), coordinates_(coordinates) {}

  std::vector<Formula::Definition> link(const Path& key) && {
    define(key);
    return std::move(definitions_);
  }

 private:
  void define(const Path& key) {
    if (defined_.contains(key)) return;
    enter(key);
    Expression expression = current_expression();
    for (Term& term : expression) {
      if (const auto* name = std::get_if<std::string>(&term)) term = resolve(*name);
    }
    chain_.pop_back();
    defined_.insert(key);
    definitions_.push_back({key, std::move(expression)});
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

  Term resolve(const std::string& name) {
    if (is_coordinate(name)) return coordinate(name);
    if (name == "pi") return std::numbers::pi;
    if (name == "e") return std::numbers::e;
    const std::optional<Path> key = find_key(name);
    if (!key) {
      fail(fmt::format("uses '{}', which the deck does not define; the nearest name is '{}'", name, suggestion(name)));
    }
    define(*key);
    return variable_for(*key);
  }

  [[nodiscard]] std::string coordinate(const std::string& name) const {
    if (std::ranges::find(coordinates_, name) != coordinates_.end()) return name;
    const std::string user = to_toml(chain_.front());
    if (coordinates_.empty()) fail(fmt::format("uses the coordinate {}, but {} is a single number", name, user));
    fail(fmt::format("uses the coordinate {}, but {} may depend only on {}", name, user, io::listed(coordinates_)));
  }

  [[nodiscard]] std::optional<Path> find_key(const std::string& name) const {
    const Path spelt = split_at_colons(name);
    if (spelt.size() > 1) return find_in(section_of(parent_of(spelt)), spelt.back());
    const std::optional<Path> local = find_in(section_of(parent_of(chain_.back())), name);
    return local ? local : find_in(root_section, name);
  }

  [[nodiscard]] std::optional<Path> find_in(std::string_view section, const std::string& name) const {
    std::optional<Path> found;
    for (const auto& [key, entry] : document_) {
      if (key.back() != name || std::holds_alternative<Table>(entry.value)) continue;
      if (section_of(parent_of(key)) != section) continue;
      if (found) fail(fmt::format("uses '{}', which could be {} or {}", name, to_toml(*found), to_toml(key)));
      found = key;
    }
    return found;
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
      if (section == own_section || section == root_section) names.push_back(key.back());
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
  std::set<Path> defined_;
  std::vector<Formula::Definition> definitions_;
};

}  // namespace

std::string section_of(Path table) {
  if (table.empty() || table == Path{"time"}) return std::string(root_section);
  if (table.size() > 1 && (table.front() == "fields" || table.front() == "species")) table.erase(table.begin());
  return fmt::format("{}", fmt::join(table, ":"));
}

Formula::Formula(const Document& document, const Path& key, const std::vector<std::string>& coordinates)
    : definitions_(Linker(document, coordinates).link(key)) {}

Tensor Formula::evaluate(Variables coordinates, const Numbers& numbers) const {
  Variables variables = std::move(coordinates);
  Tensor value = 0.0;
  for (const auto& [key, expression] : definitions_) {
    value = numbers.contains(key) ? numbers.at(key) : cli::evaluate(expression, variables);
    variables.emplace(variable_for(key), value);
  }
  return value;
}

Formula Formula::part(const Path& key) const {
  Formula part;
  std::set<std::string> needed{variable_for(key)};
  for (const Definition& definition : std::views::reverse(definitions_)) {
    if (!needed.contains(variable_for(definition.key))) continue;
    needed.merge(names_in(definition.expression));
    part.definitions_.push_back(definition);
  }
  std::ranges::reverse(part.definitions_);
  return part;
}

bool Formula::uses_any(const Numbers& numbers) const {
  return std::ranges::any_of(definitions_, [&](const Definition& each) { return numbers.contains(each.key); });
}

bool Formula::is_same_as(const Formula& other, const Numbers& numbers) const {
  return !definitions_.empty() && !other.definitions_.empty() &&
         source_of(definitions_, numbers) == source_of(other.definitions_, numbers);
}

bool Formula::uses_coordinates() const {
  return std::ranges::any_of(definitions_, [](const Definition& each) {
    return std::ranges::any_of(names_in(each.expression), is_coordinate);
  });
}

}  // namespace wholestep::cli
