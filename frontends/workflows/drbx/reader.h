#pragma once

#include <wholestep/integrate.h>

#include <string>
#include <vector>

#include "frontends/workflows/case/initial_field.h"
#include "frontends/workflows/drbx/layout.h"

// A deck in DRBX's format names no kind. Its components select one of three models, whose readers share what is here.

namespace wholestep::workflows::drbx {

struct CheckedSettings {
  /// What a restart file must share with the deck: the components, the mesh, its metric and the normalisation.
  Settings structure;
  /// The other numbers that the steps depend on.
  Settings physics;
};

/// The physics of a deck, in our terms.
struct Translation {
  /// Its axes are x, y and z, without guards. It has no parameters: studies vary the deck's own numbers.
  Model model;
  std::vector<InitialField> fields;
  Layout layout;
  /// Evaluates the metric and the coefficients on the mesh, so call it once the deck is finished and known to fit in
  /// memory. A value out of range is an InputError.
  std::function<CheckedSettings()> check;
};

inline const std::vector<std::string> in_space{"x", "y", "z", "t"};
inline const std::vector<std::string> uniform{};

/// A key whose value a study may vary, and which may vary over the mesh.
struct Coefficient {
  Coefficient() = default;
  Coefficient(const Key& key, const std::vector<std::string>& coordinates, Sign allowed);

  /// With the rank of a field, unless it must be uniform.
  [[nodiscard]] Tensor operator()(const Variables& points, const Numbers& numbers) const;
  /// Enters its value in the settings, or a checksum if it has several.
  void describe(const Variables& points, Settings& settings) const;
  /// The same, after refusing any value that is out of range.
  void check(const Variables& points, Settings& settings) const;

  Formula formula;
  std::string context;
  Sign sign = Sign::any;
  bool may_vary = false;
};

/// Reads keys that DRBX knows, whether or not they mean anything here, so that none is passed over in silence.
class Reader {
 public:
  explicit Reader(Config& source) : deck(source) {}

  /// For a key that cannot matter. If it is given and no expression uses it, it draws a warning.
  void ignore(const Key& key) { ignored_.push_back(key); }
  /// For keys that would change the result at any other value. An expression may use such a key as it likes.
  void allow_only(const Key& key, double harmless) { restricted_.emplace_back(key, harmless); }
  static void allow_only(const Key& key, bool harmless);
  /// For a term that is on unless the deck turns it off, and that no model has.
  static void expect_off(const Key& key);

  /// `function`, or else `solution`; or the other way about, for a manufactured solution.
  [[nodiscard]] InitialField initial_field(const Field& field, const Model& model, bool manufactured = false);
  /// Whether `bndry_all` is Neumann rather than Dirichlet.
  [[nodiscard]] bool has_zero_slope(const Field& field, Settings& settings);
  [[nodiscard]] AdaptiveOptions adaptive_options(const AdaptiveOptions& defaults, Settings& settings);

  /// Call when all else is read. Returns the warnings.
  [[nodiscard]] std::vector<std::string> finish();

  Config& deck;

 private:
  std::vector<Key> ignored_;
  std::vector<std::pair<Key, double>> restricted_;
};

// Each reads its mesh, its fields and its own keys. `species` is the table of the species called `name`.

[[nodiscard]] Translation read_diffusion(Reader& reader, const Key& species, const std::string& name);
[[nodiscard]] Translation read_fluid(Reader& reader, const Key& species, const std::string& name);
[[nodiscard]] Translation read_vorticity(Reader& reader);

}  // namespace wholestep::workflows::drbx
