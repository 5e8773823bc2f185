#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "frontends/io/crystal/yaml.h"

namespace wholestep::io {

/// Text by dotted key.
using KeyValues = std::map<std::string, std::string>;

/// Reads typed values from a YAML tree. Each call declares a key, and leaves its target alone if that is absent.
/// A value of the wrong kind is an InputError that says where it stands.
class Keys {
 public:
  template <class T>
  using Choices = std::vector<std::pair<std::string, T>>;

  explicit Keys(yaml::Node root) : root_(std::move(root)) {}

  void read(const std::string& key, std::string& target);
  void read(const std::string& key, bool& target);
  /// Numbers may not exceed `limit` in magnitude.
  void read(const std::string& key, double& target, double limit);
  void read(const std::string& key, int& target, double limit);
  void read(const std::string& key, std::int64_t& target, double limit);
  /// One value counts as a list of one.
  void read(const std::string& key, std::vector<std::string>& target);
  void read(const std::string& key, std::vector<double>& target, double limit);
  void read(const std::string& key, std::vector<int>& target, double limit);
  void read(const std::string& key, std::map<std::string, double>& target, double limit);

  template <class T>
  void choose(const std::string& key, T& target, const Choices<T>& choices) {
    std::vector<std::string> names;
    std::string current;
    for (const auto& [name, value] : choices) {
      names.push_back(name);
      if (value == target) current = name;
    }
    if (const std::optional<std::size_t> index = choose_name(key, current, names)) target = choices[*index].second;
  }

  /// Null if it is not stated.
  [[nodiscard]] const yaml::Node* find(const std::string& key) const;
  /// Throws the InputError "<origin>: <key> <remark>".
  [[noreturn]] void refuse(const std::string& key, std::string_view remark) const;
  /// Refuses any key that has not been declared, with a guess at what was meant.
  void expect_no_others() const { expect_declared(root_, ""); }

  /// The value of each declared key, stated or not, in a spelling of its own.
  [[nodiscard]] const KeyValues& values() const { return values_; }
  /// Where each stated key stands.
  [[nodiscard]] KeyValues origins() const;

 private:
  std::optional<std::size_t> choose_name(const std::string& key, const std::string& current,
                                         const std::vector<std::string>& names);
  void expect_declared(const yaml::Node& section, const std::string& prefix) const;
  [[nodiscard]] std::vector<std::string> names_under(const std::string& prefix) const;
  [[nodiscard]] std::string suggestion(const std::string& prefix, const std::string& name) const;

  yaml::Node root_;
  KeyValues values_;
};

}  // namespace wholestep::io
