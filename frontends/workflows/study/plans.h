#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "frontends/io/config/config.h"
#include "frontends/workflows/case/initial_field.h"
#include "frontends/workflows/study/quantities.h"

// The tables [grad], [fit] and [uq]. Files that they name are not opened here, since a run of the same deck may be what
// makes them.

namespace wholestep::workflows {

struct Setup;

struct Unknown {
  Input input;
  /// Where the deck frees it, to start messages with.
  std::string context;
  /// Infinite where there is no bound.
  double lower = 0;
  double upper = 0;
  /// Its typical size, if the deck gives one.
  std::optional<double> scale;
};

/// The deck's own case, at other values of some of its numbers.
struct Twin {
  /// Where the deck describes it, to start messages with.
  std::string context;
  std::vector<Input> inputs;
  std::vector<double> values;
};

struct Target {
  Observable observable;
  std::variant<double, InitialField, Twin> value;
  /// It has at most one of these. The second is the standard error of its values.
  std::optional<double> weight;
  std::variant<std::monostate, double, InitialField> sigma;

  [[nodiscard]] bool has_sigma() const { return sigma.index() != 0; }
};

struct FitPlan {
  /// "lbfgs", "adam", "adamw" or "lm".
  std::string method;
  std::int64_t iterations = 0;
  double tolerance = 0;
  /// A loss that is good enough.
  double goal = 0;
  double learning_rate = 0;
  double weight_decay = 0;
  /// The most unknowns, counting each cell of a field, for which it finds uncertainties.
  std::int64_t covariance_limit = 0;
  /// Numbers come before fields. There are none in a deck that has targets only for the sake of their misfit.
  std::vector<Unknown> unknowns;
  std::vector<Target> targets;

  [[nodiscard]] std::vector<Input> inputs() const;
  [[nodiscard]] std::vector<Observable> observables() const;
};

/// How `grad` treats a time average.
struct GradPlan {
  /// "auto", "derivative" or "ensemble".
  std::string method = "auto";
  /// For each input.
  std::int64_t runs = 16;
  /// How far to move an input, where the deck says so.
  std::vector<std::pair<Input, double>> steps;
};

struct UqPlan {
  std::vector<Observable> objectives;
  std::int64_t samples = 0;
  std::int64_t seed = 0;
  std::vector<Input> inputs;
  /// One for each of those inputs.
  std::vector<double> sigmas;
};

/// Adds the deck's named numbers and its plans to a case. All the other keys must have been read by then.
void read_studies(Config& deck, Setup& setup);

}  // namespace wholestep::workflows
