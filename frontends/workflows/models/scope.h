#pragma once

#include "frontends/equations/complex.h"
#include "frontends/equations/system.h"
#include "frontends/workflows/models/model.h"

namespace wholestep::workflows {

/// What the names in a deck's equations mean. It turns their text into terms, and refuses a mistake with its place.
class Scope {
 public:
  using Complex = equations::Complex;

  /// The problem has its terms and its axes. The fields of these names are pairs.
  Scope(Config& deck, const equations::Problem& problem, equations::SpaceKind space,
        std::set<std::string> complex_fields);

  // Each throws an InputError for a name that has a meaning already.
  void add_parameter(const Key& key);
  void add_field(const Key& key);
  /// With `has_boundaries`, conditions apply to it by its name.
  void add_definition(const Key& key, bool has_boundaries);

  /// With `is_equation` the text is "a = b", and this gives a - b.
  [[nodiscard]] Complex read(const Key& key, bool is_equation = false);
  /// The whole of its text.
  [[nodiscard]] static equations::Place place_of(const Key& key);
  [[nodiscard]] bool has_meaning(const std::string& name) const { return meanings_.contains(name); }
  /// Those of parameters, fields and definitions that nothing has named so far.
  [[nodiscard]] std::vector<Key> unused() const;
  /// Looks for mistakes in the definitions that nothing uses.
  void check_definitions();

 private:
  struct Meaning {
    Key key;
    /// A definition has none until it is needed.
    std::optional<Complex> value;
    bool has_boundaries = false;
    bool is_used = false;
  };

  /// An operand, as it was written.
  struct Written {
    Complex value;
    equations::Place place;
    /// If it is the bare name of one.
    std::optional<int> axis;
  };

  void declare(const Key& key, const Meaning& meaning);
  Complex named(const std::string& name, const equations::Place& place);
  Complex defined(const std::string& name, const equations::Place& place);
  std::optional<Complex> built_in(const std::string& name, const equations::Place& place);
  Complex other_number(const std::string& name, const equations::Place& place);
  Complex call(const Function& function, const std::vector<Written>& operands, const equations::Place& place);
  Complex reduction(equations::Op op, const std::vector<Written>& operands, const equations::Place& place);
  Complex transport(equations::Op op, const std::vector<Written>& operands, const equations::Place& place);
  Complex advection(const std::vector<Written>& operands, const equations::Place& place);
  [[nodiscard]] Complex real(equations::Term term) const { return {term, terms_.number(0)}; }

  Config& deck_;
  equations::Terms& terms_;
  std::vector<std::string> axes_;
  equations::SpaceKind space_;
  std::set<std::string> complex_fields_;
  std::map<std::string, Meaning> meanings_;
  /// The definitions being read, each used by the one before.
  std::vector<std::string> chain_;
};

}  // namespace wholestep::workflows
