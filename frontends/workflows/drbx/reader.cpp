#include "frontends/workflows/drbx/reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "frontends/io/spelling.h"
#include "frontends/workflows/common/storage.h"

namespace wholestep::workflows::drbx {
namespace {

constexpr const char* unsupported = "but neither DRBX nor wholestep has that feature in a deck";

/// Such as ", at x = 0.25, y = 1.5", for the coordinates that the values depend on.
std::string place_of(std::int64_t offset, const Shape& shape, const Variables& points) {
  std::string place;
  for (std::size_t axis = shape.size(); axis-- > 0; offset /= shape[axis]) {
    if (shape[axis] == 1) continue;
    const std::span<const double> along = points.at(in_space[axis]).array().values<double>();
    place.insert(0, fmt::format(", {} = {:g}", in_space[axis], along[offset % shape[axis]]));
  }
  return place.empty() ? place : " at" + place.substr(1);
}

}  // namespace

Coefficient::Coefficient(const Key& key, const std::vector<std::string>& coordinates, Sign allowed)
    : formula(key.live_formula(coordinates)), context(key.context()), sign(allowed), may_vary(!coordinates.empty()) {
  if (!key.given() || formula.uses_coordinates()) return;
  // The deck then knows the range too, and keeps studies within it.
  if (sign == Sign::positive) key.positive_real();
  if (sign == Sign::not_negative) key.non_negative_real();
}

Tensor Coefficient::operator()(const Variables& points, const Numbers& numbers) const {
  const Tensor values = formula.evaluate(points, numbers);
  return may_vary && values.ndim() == 0 ? reshape(values, {1, 1, 1}) : values;
}

void Coefficient::describe(const Variables& points, Settings& settings) const {
  const Array values = formula.evaluate(points).array();
  settings[to_toml(formula.key())] =
      values.size() == 1 ? to_toml(values.values<double>().front()) : "checksum " + Checksum().add(values).text();
}

void Coefficient::check(const Variables& points, Settings& settings) const {
  const Array values = formula.evaluate(points).array();
  const std::span<const double> cells = values.values<double>();
  const auto expect = [&](const char* rule, const auto& holds) {
    const auto bad = std::ranges::find_if_not(cells, holds);
    if (bad == cells.end()) return;
    throw InputError(fmt::format("{} {}, but it is {}{}", context, rule, *bad,
                                 place_of(bad - cells.begin(), values.shape(), points)));
  };
  expect("must be finite", [](double x) { return std::isfinite(x); });
  if (sign == Sign::positive) expect("must be positive", [](double x) { return x > 0; });
  if (sign == Sign::not_negative) expect("cannot be negative", [](double x) { return x >= 0; });
  describe(points, settings);
}

void Reader::allow_only(const Key& key, bool harmless) {
  if (key.given() && key.boolean() != harmless) key.refuse(fmt::format("is {}, {}", !harmless, unsupported));
}

void Reader::expect_off(const Key& key) {
  if (!key.given()) key.refuse_later("is true unless the deck says otherwise, and must be set to false");
  allow_only(key, false);
}

InitialField Reader::initial_field(const Field& field, const Model& model, bool manufactured) {
  const Key table = deck.section("fields", field.name);
  allow_only(table["scale"], 1.0);
  if (table["file"].given() || table["noise"].given()) return read_initial_field(deck, field, model);
  Key start = table[manufactured ? "solution" : "function"];
  const Key other = table[manufactured ? "function" : "solution"];
  if (!start.given() && other.given()) start = other;
  ignore(other);
  return {field.name, start.context(), start.live_formula(in_space), field.positive};
}

bool Reader::has_zero_slope(const Field& field, Settings& settings) {
  const Key key = deck.section("fields", field.name)["bndry_all"].defaults_to("dirichlet");
  const std::vector<std::string> kinds{"neumann", "dirichlet", "dirichlet_zero", "zero"};
  // DRBX takes them in upper case too.
  const std::string nearest = io::nearest(key.text(), kinds);
  const bool zero_slope = (io::typing_distance(key.text(), nearest) == 0 ? nearest : key.one_of(kinds)) == "neumann";
  settings["fields." + field.name + ".bndry_all"] = zero_slope ? "neumann" : "dirichlet";
  return zero_slope;
}

AdaptiveOptions Reader::adaptive_options(const AdaptiveOptions& defaults, Settings& settings) {
  const Key solver = deck["solver"];
  const double relative = solver["rtol"].defaults_to(defaults.relative_tolerance.item()).non_negative_real();
  const double absolute = solver["atol"].defaults_to(defaults.absolute_tolerance.item()).positive_real();
  if (relative >= 1) solver["rtol"].refuse(fmt::format("must be less than 1, not {}", relative));
  settings["solver.rtol"] = to_toml(relative);
  settings["solver.atol"] = to_toml(absolute);
  return {relative, absolute, solver["mxstep"].defaults_to(defaults.max_attempts.item<std::int64_t>()).integer(1)};
}

std::vector<std::string> Reader::finish() {
  for (const auto& [key, harmless] : restricted_) {
    if (!key.set_aside()) continue;
    if (const Formula value = key.formula(in_space); value.uses_coordinates() || value.evaluate().item() != harmless)
      key.refuse(fmt::format("is not {:g}, {}", harmless, unsupported));
  }
  std::vector<std::string> warnings;
  for (const Key& key : ignored_) {
    if (key.set_aside()) warnings.push_back(key.context() + " has no effect on this model");
  }
  return warnings;
}

}  // namespace wholestep::workflows::drbx
