#pragma once

#include <limits>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "frontends/workflows/study/covariance.h"

namespace wholestep::workflows {

/// The course of a fit and the best point that it has tried. An interrupt writes it out from another thread, while the
/// search goes on.
class FitRecord {
 public:
  /// If the folder holds this fit unfinished, the record goes on from that.
  FitRecord(Study& study, const SearchSpace& space, const Substitution& substitution);

  /// Where the search is to start, and the iterations that led there.
  [[nodiscard]] const Tensor& start() const { return start_; }
  [[nodiscard]] std::int64_t earlier_iterations() const { return earlier_iterations_; }

  void add_evaluation(const Tensor& coordinates, double loss, const Tensors& diagnostics);
  /// Collective. Counted from the start of this search. It saves the record too, as often as that is cheap.
  void add_iteration(std::int64_t iteration, double loss);

  /// Whether the search has begun from a finite loss, so that there is something to write.
  [[nodiscard]] bool has_result() const;
  /// Infinite if no loss was finite.
  [[nodiscard]] double best_loss() const;
  [[nodiscard]] Tensor best_point() const;
  [[nodiscard]] Tensors best_diagnostics() const;
  [[nodiscard]] std::int64_t evaluations() const;

  /// Those of the best point, once the search is over.
  void set_errors(FitErrors errors);

  /// On the lead: writes the record, the fitted values and the plot of the course. `more` is added to the record.
  void write(std::string_view stopped_because, const Json& more = Json::object());
  /// The same without the plot.
  void amend(std::string_view stopped_because, const Json& more);
  /// Its members beyond those of every result.
  [[nodiscard]] FitResult completed(Result result, std::string_view stopped_because) const;
  /// For people, in a few lines.
  [[nodiscard]] std::string text(std::string_view stopped_because) const;

 private:
  struct Trial {
    Tensor coordinates;
    double loss = std::numeric_limits<double>::infinity();
    Tensors diagnostics;
  };

  [[nodiscard]] const FitPlan& plan() const { return *study_.setup().fit; }
  /// What a run at that point starts from. A free field also moves with any free numbers that its function uses.
  [[nodiscard]] Tensors values_at(const Tensor& point) const;
  [[nodiscard]] Tensors best_values() const { return values_at(space_.point_at(best_.coordinates)); }
  /// The other numbers that follow from those, by name.
  [[nodiscard]] Json derived_values() const;
  [[nodiscard]] Json results(std::string_view stopped_because) const;
  void take_up_earlier();
  void save(std::string_view stopped_because, const Json& more);
  void write_values() const;
  void write_plot() const;

  Study& study_;
  const SearchSpace& space_;
  const Substitution& substitution_;
  mutable std::mutex mutex_;
  Tensor start_;
  std::int64_t earlier_iterations_ = 0;
  SavePace pace_;
  bool has_saved_ = false;
  Trial best_;
  FitErrors errors_;
  std::int64_t evaluations_ = 0;
  std::vector<double> losses_;
  /// The best value so far of each free number, at each iteration.
  std::map<std::string, std::vector<double>> paths_;
};

}  // namespace wholestep::workflows
