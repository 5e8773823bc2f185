#include "frontends/cli/studies.h"

#include <limits>

namespace wholestep::cli {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// Checks each of the names that the table holds, and returns how many it holds.
int check_each(const Key& table, const std::vector<std::string>& names, void (*check)(const Key&)) {
  int count = 0;
  for (const std::string& name : names) {
    if (!table[name].given()) continue;
    check(table[name]);
    ++count;
  }
  return count;
}

void check_bounds(const Key& bounds) {
  const double lower = bounds["min"].given() ? bounds["min"].real() : -infinity;
  const double upper = bounds["max"].given() ? bounds["max"].real() : infinity;
  if (lower >= upper) bounds.refuse("needs a min that is less than its max");
}

void check_target_value(const Key& target) { target.real(); }

void check_target_field(const Key& target) {
  target["file"].file();
  if (target["array"].given()) target["array"].text();
}

void check_sigma(const Key& sigma) {
  if (sigma.real() < 0) sigma.refuse("cannot be negative");
}

void check_fit(const Key& fit, const Model& model) {
  if (fit["method"].given()) fit["method"].one_of({"lbfgs", "adam", "adamw", "lm"});
  if (fit["iterations"].given()) fit["iterations"].integer(1);

  int unknowns = check_each(fit["free"], names_of(model.parameters), check_bounds);
  unknowns += check_each(fit["free"], names_of(model.fields), check_bounds);
  if (unknowns == 0) fit["free"].refuse_later("must name a parameter or a field");

  int targets = check_each(fit["target"], names_of(model.diagnostics), check_target_value);
  targets += check_each(fit["target"], names_of(model.fields), check_target_field);
  if (targets == 0) fit["target"].refuse_later("must name a diagnostic or a field");
}

void check_uq(const Key& uq, const Model& model) {
  uq["of"].some_of(names_of(model.diagnostics));
  // A standard deviation needs two samples.
  if (uq["samples"].given()) uq["samples"].integer(2);
  if (uq["seed"].given()) uq["seed"].integer(0);
  if (check_each(uq["sigma"], names_of(model.parameters), check_sigma) == 0) {
    uq["sigma"].refuse_later("must name a parameter");
  }
}

}  // namespace

void check_studies(Deck& deck, const Model& model) {
  if (deck["fit"].given()) check_fit(deck["fit"], model);
  if (deck["uq"].given()) check_uq(deck["uq"], model);
}

}  // namespace wholestep::cli
