#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "frontends/bloch/comparison/simulator.h"
#include "frontends/bloch/refinement/restraints.h"

namespace wholestep::bloch {

struct Loss {
  double fitted = 0;
  std::optional<double> held_out;
};

struct Iterate {
  /// The number that led here.
  int steps = 0;
  std::vector<double> x;
  /// Whatever else the method carries from step to step.
  std::vector<double> memory;
};

/// A method of refinement. Between steps it keeps nothing but the iterate, so it can go on from any saved one.
class Minimiser {
 public:
  struct Assessment {
    Loss loss;
    bool converged = false;
  };

  virtual ~Minimiser() = default;

  [[nodiscard]] virtual Iterate start() const = 0;
  [[nodiscard]] virtual Assessment assess(const Iterate& iterate) = 0;
  /// Steps from the iterate that was just assessed. Returns false if it finds no way down.
  [[nodiscard]] virtual bool advance(Iterate& iterate) = 0;

  /// So many of the first parameters keep their meaning when the problem is posed anew.
  [[nodiscard]] virtual std::size_t shared_parameters() const { return start().x.size(); }
  /// Whether the result is the last iterate, rather than that of the least loss.
  [[nodiscard]] virtual bool ends_at_its_best() const = 0;
  [[nodiscard]] virtual Model model(const std::vector<double>& x) const = 0;
  /// Fills in what only the method knows of the result, and returns the number of parameters that it refined.
  virtual int describe(const std::vector<double>& x, Refinement& result) const = 0;
};

/// Adam, AdamW or L-BFGS, as the settings say, on the sum of the rotations' residuals. The arguments must outlive it.
[[nodiscard]] std::unique_ptr<Minimiser> make_descent(Simulator& simulator, const Restraints& restraints);

/// Orientations that are refined stay as they are until the model is good enough to search for them.
enum class Stage : std::uint8_t { without_turns, before_turns, with_turns };

/// Levenberg-Marquardt on the pooled wR, until no shift is a hundredth of its standard uncertainty. It is an InputError
/// if the data do not determine the parameters. The arguments must outlive it.
[[nodiscard]] std::unique_ptr<Minimiser> make_least_squares(Simulator& simulator, const Restraints& restraints,
                                                            Stage stage);

}  // namespace wholestep::bloch
