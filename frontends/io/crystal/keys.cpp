#include "frontends/io/crystal/keys.h"

#include <fmt/format.h>
#include <wholestep/error.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "frontends/io/crystal/text.h"
#include "frontends/io/spelling.h"

namespace wholestep::io {
namespace {

using yaml::Node;

/// A node that is to be read as the value of a key.
struct Stated {
  const std::string& key;
  const Node& node;

  [[noreturn]] void must_be(std::string_view wanted) const {
    constexpr std::array descriptions{"empty", "", "a list", "a section"};
    const bool is_scalar = node.kind == Node::Kind::scalar;
    const std::string found = is_scalar ? excerpt(node.text) : descriptions.at(static_cast<std::size_t>(node.kind));
    throw InputError(fmt::format("{}: {} must be {}, but is {}", node.origin, key, wanted, found));
  }

  [[nodiscard]] std::string text() const {
    if (node.kind != Node::Kind::scalar) must_be("text");
    return node.text;
  }

  /// The words that diffBloch takes.
  [[nodiscard]] bool flag() const {
    const auto is_among = [word = lower_case(node.text)](std::initializer_list<std::string_view> words) {
      return std::ranges::count(words, word) > 0;
    };
    if (is_among({"true", "t", "yes", "y", "on", "1", "1.0"})) return true;
    if (!is_among({"false", "f", "no", "n", "off", "0", "0.0"})) must_be("true or false");
    return false;
  }

  [[nodiscard]] double number(double limit) const {
    // YAML 1.1 lets underscores group the digits.
    std::string digits(trimmed(node.text));
    if (!digits.starts_with('_')) std::erase(digits, '_');
    const std::optional<double> value = parse_number(digits);
    if (!value) must_be("a number");
    if (std::abs(*value) > limit) must_be(fmt::format("at most {:g} in size", limit));
    return *value;
  }

  [[nodiscard]] std::int64_t whole_number(double limit) const {
    const double value = number(limit);
    if (value != std::round(value)) must_be("a whole number");
    return static_cast<std::int64_t>(value);
  }

  template <class T, class Read>
  [[nodiscard]] std::vector<T> list(Read read) const {
    if (node.kind == Node::Kind::map) must_be("a list");
    if (node.kind == Node::Kind::scalar) return {static_cast<T>(read(*this))};
    std::vector<T> values;
    for (const Node& element : node.children) values.push_back(static_cast<T>(read(Stated{key, element})));
    return values;
  }
};

template <class T>
std::string list_text(const std::vector<T>& values) {
  return fmt::format("[{}]", fmt::join(values, ", "));
}

}  // namespace

void Keys::read(const std::string& key, std::string& target) {
  if (const Node* node = find(key)) target = Stated{key, *node}.text();
  values_[key] = target;
}

void Keys::read(const std::string& key, bool& target) {
  if (const Node* node = find(key)) target = Stated{key, *node}.flag();
  values_[key] = fmt::to_string(target);
}

void Keys::read(const std::string& key, double& target, double limit) {
  if (const Node* node = find(key)) target = Stated{key, *node}.number(limit);
  values_[key] = fmt::to_string(target);
}

void Keys::read(const std::string& key, int& target, double limit) {
  std::int64_t wide = target;
  read(key, wide, limit);
  target = static_cast<int>(wide);
}

void Keys::read(const std::string& key, std::int64_t& target, double limit) {
  if (const Node* node = find(key)) target = Stated{key, *node}.whole_number(limit);
  values_[key] = fmt::to_string(target);
}

void Keys::read(const std::string& key, std::vector<std::string>& target) {
  if (const Node* node = find(key)) target = Stated{key, *node}.list<std::string>(std::mem_fn(&Stated::text));
  values_[key] = target.size() == 1 ? target.front() : list_text(target);
}

void Keys::read(const std::string& key, std::vector<double>& target, double limit) {
  const auto element = [&](const Stated& stated) { return stated.number(limit); };
  if (const Node* node = find(key)) target = Stated{key, *node}.list<double>(element);
  values_[key] = list_text(target);
}

void Keys::read(const std::string& key, std::vector<int>& target, double limit) {
  const auto element = [&](const Stated& stated) { return stated.whole_number(limit); };
  if (const Node* node = find(key)) target = Stated{key, *node}.list<int>(element);
  values_[key] = list_text(target);
}

void Keys::read(const std::string& key, std::map<std::string, double>& target, double limit) {
  if (const Node* node = find(key); node != nullptr && node->kind != Node::Kind::empty) {
    if (node->kind != Node::Kind::map) Stated{key, *node}.must_be("a section of 'name: number' lines");
    for (const Node& entry : node->children) target[entry.name] = Stated{key, entry}.number(limit);
  }
  std::vector<std::string> entries;
  for (const auto& [name, value] : target) entries.push_back(fmt::format("{}: {}", name, value));
  values_[key] = fmt::format("{{{}}}", fmt::join(entries, ", "));
}

std::optional<std::size_t> Keys::choose_name(const std::string& key, const std::string& current,
                                             const std::vector<std::string>& names) {
  const Node* node = find(key);
  values_[key] = current;
  if (node == nullptr) return std::nullopt;
  const auto chosen = std::ranges::find(names, lower_case(node->text));
  if (chosen == names.end()) Stated{key, *node}.must_be(listed(names, "or"));
  values_[key] = *chosen;
  return chosen - names.begin();
}

const Node* Keys::find(const std::string& key) const {
  const Node* node = &root_;
  for (const std::string& name : yaml::split_key(key)) node = node != nullptr ? node->child(name) : nullptr;
  return node;
}

void Keys::refuse(const std::string& key, std::string_view remark) const {
  const Node* node = find(key);
  throw InputError(fmt::format("{}: {} {}", (node != nullptr ? node : &root_)->origin, key, remark));
}

KeyValues Keys::origins() const {
  KeyValues origins;
  for (const auto& [key, value] : values_) {
    if (const Node* node = find(key)) origins[key] = node->origin;
  }
  return origins;
}

void Keys::expect_declared(const Node& section, const std::string& prefix) const {
  const std::vector<std::string> names = names_under(prefix);
  for (const Node& node : section.children) {
    const std::string key = prefix + node.name;
    if (std::ranges::count(names, node.name) == 0) {
      throw InputError(fmt::format("{}: unknown key {}; {}", node.origin, excerpt(key), suggestion(prefix, node.name)));
    }
    if (values_.contains(key) || node.kind == Node::Kind::empty) continue;
    if (node.kind != Node::Kind::map)
      Stated{key, node}.must_be("a section with " + listed(names_under(key + '.'), "or"));
    expect_declared(node, key + '.');
  }
}

std::vector<std::string> Keys::names_under(const std::string& prefix) const {
  std::vector<std::string> names;
  for (const auto& [key, value] : values_) {
    if (!key.starts_with(prefix)) continue;
    std::string name = yaml::split_key(key.substr(prefix.size())).front();
    if (std::ranges::count(names, name) == 0) names.push_back(std::move(name));
  }
  return names;
}

/// The same name in another section, which a slip of indentation gives, or else the nearest name in this one.
std::string Keys::suggestion(const std::string& prefix, const std::string& name) const {
  if (values_.contains(prefix + name)) return "write each part of it on a line of its own, indented under the last";
  const std::vector<std::string> siblings = names_under(prefix);
  const std::string sibling = nearest(name, siblings);
  for (const auto& [key, value] : values_) {
    const std::size_t at = ('.' + key + '.').find('.' + name + '.');
    if (at == std::string::npos || typing_distance(name, sibling) <= 1) continue;
    return fmt::format("did you mean {}?", key.substr(0, at + name.size()));
  }
  return fmt::format("the nearest valid name is '{}' (of {})", sibling, listed(siblings));
}

}  // namespace wholestep::io
