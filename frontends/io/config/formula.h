#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "frontends/io/config/document.h"
#include "frontends/io/config/expression.h"

namespace wholestep::config {

/// Values that take the place of what the deck says at their keys. They may be under differentiation.
using Numbers = std::map<Path, Tensor>;

/// What expressions call a table. Several tables may share a section.
[[nodiscard]] std::string section_of(Path table);

/// A key that holds a number or an expression, together with every key that it depends on.
class Formula {
 public:
  /// Zero.
  Formula() = default;

  /// Follows the names in the value of `key`. Of x, y, z and t, only `coordinates` may appear. An unknown name, a
  /// cycle or a value that is not a finite number is an InputError that gives its line.
  Formula(const Document& document, const Path& key, const std::vector<std::string>& coordinates);

  /// In float64, broadcast over the coordinates that it uses.
  [[nodiscard]] Tensor evaluate(Variables coordinates = {}, const Numbers& numbers = {}) const;

  /// Whether it uses i, which it may if that is among the coordinates and is no key's name.
  [[nodiscard]] bool is_complex() const;
  /// The same, but that it evaluates to one part of its value.
  [[nodiscard]] Formula part(bool imaginary) const;

  [[nodiscard]] bool uses_any(const Numbers& numbers) const;
  [[nodiscard]] bool uses_coordinates() const;

  /// The keys that decide where a step function of the coordinates, in its own expression, has its edge.
  [[nodiscard]] std::set<Path> keys_in_steps() const;

  /// Whether the two are one key's value under different names, even with these numbers in place.
  [[nodiscard]] bool is_same_as(const Formula& other, const Numbers& numbers) const;

  /// Zero has none.
  [[nodiscard]] const Path& key() const;

  /// The formula of each key that it depends on, after those that each uses, and lastly its own.
  [[nodiscard]] std::vector<Formula> parts() const;

 private:
  struct Definition;
  class Linker;

  [[nodiscard]] const Definition& definition() const;
  [[nodiscard]] const Path& source(const Numbers& numbers) const;

  /// Shared with its parts. Each key comes once, after those that it uses.
  std::shared_ptr<const std::vector<Definition>> definitions_;
  std::size_t place_ = 0;
  bool takes_imaginary_part_ = false;
};

}  // namespace wholestep::config
