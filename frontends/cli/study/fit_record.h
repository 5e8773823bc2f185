#pragma once

#include <limits>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "frontends/cli/study/search_space.h"
#include "frontends/cli/study/study.h"

namespace wholestep::cli {

/// The course of a fit and the best point that it has tried. An interrupt writes it out from another thread, while the
/// search goes on.
class FitRecord {
 public:
  FitRecord(const Study& study, const SearchSpace& space, const Influence& influence)
      : study_(study), space_(space), influence_(influence) {}

  void add_evaluation(const Tensor& coordinates, double loss, const Tensors& diagnostics);
  void add_iteration(double loss);

  /// Whether the search has begun from a finite loss, so that there is something to write.
  [[nodiscard]] bool has_result() const;
  /// Infinite if no loss was finite.
  [[nodiscard]] double best_loss() const;
  [[nodiscard]] Tensor best_point() const;
  [[nodiscard]] std::int64_t evaluations() const;

  /// Writes the record, the fitted values and the plot of the course. `more` is added to the record.
  void write(std::string_view stopped_because, const Json& more = Json::object()) const;
  /// For people, in a few lines.
  [[nodiscard]] std::string text(std::string_view stopped_because) const;

 private:
  struct Trial {
    Tensor coordinates;
    double loss = std::numeric_limits<double>::infinity();
    Tensors diagnostics;
  };

  [[nodiscard]] const FitPlan& plan() const { return *study_.setup().fit; }
  /// What the best run started from. A free field also moves with any free numbers that its function uses.
  [[nodiscard]] Tensors best_values() const;
  /// The other numbers that follow from those, by name.
  [[nodiscard]] Json derived_values() const;
  [[nodiscard]] Json results(std::string_view stopped_because) const;
  void write_values() const;
  void write_plot() const;

  const Study& study_;
  const SearchSpace& space_;
  const Influence& influence_;
  mutable std::mutex mutex_;
  Trial best_;
  std::int64_t evaluations_ = 0;
  std::vector<double> losses_;
  /// The best value so far of each free number, at each iteration.
  std::map<std::string, std::vector<double>> paths_;
};

}  // namespace wholestep::cli
