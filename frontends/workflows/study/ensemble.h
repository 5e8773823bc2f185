#pragma once

#include "frontends/workflows/run/averages.h"
#include "frontends/workflows/study/study.h"

namespace wholestep::workflows {

/// Values of the inputs.
using Point = std::vector<double>;

[[nodiscard]] inline Tensor packed(const Point& point) { return Array({std::ssize(point)}, point); }

/// What came of one run. If it failed, it has no numbers.
struct Member {
  std::string failure;
  /// Both are in the order of the probe's elements. The second is empty unless there are samples to average.
  std::vector<double> last;
  std::vector<TimeAverage> averages;
};

/// Whole runs of a case at other values of some numbers, all by one program. Ranks that do not share the grid share the
/// runs, and so do cores where that is the better use of them. Neither changes the results.
class Ensemble {
 public:
  /// Compiles, for about so many runs. They average the steps that follow time.average_after and are multiples of
  /// `every`, or none if that is zero.
  Ensemble(Study& study, const std::vector<Input>& inputs, const Probe& probe, std::int64_t every, std::int64_t runs);

  /// How many run at once.
  [[nodiscard]] std::int64_t round_size() const { return std::int64_t{workers_} * ranks_; }
  /// Collective. Takes no more than that. A run that fails does not harm the others.
  [[nodiscard]] std::vector<Member> run(std::span<const Point> points) const;

  /// Such as "--set parameters.kappa=0.5".
  [[nodiscard]] std::string flags_for(const Point& point) const;

 private:
  /// A run is cut into segments, each of which takes so many strides of so many steps, and sums a sample after each.
  struct Segment {
    std::int64_t strides = 0;
    std::int64_t steps = 0;
    /// The step at which it ends.
    std::int64_t end = 0;
  };
  /// The sums of each segment, and whether the last state is finite.
  using Sums = std::pair<Tensor, Tensor>;

  void plan_segments(std::int64_t every);
  [[nodiscard]] Member member_from(const Array& sums, const Point& point) const;
  [[nodiscard]] std::string failure_in(const Array& sums) const;

  Study& study_;
  Rollout rollout_;
  std::int64_t width_;
  std::vector<Segment> segments_;
  /// How many of them are blocks of samples. Those come before the last.
  std::int64_t blocks_ = 0;
  int workers_ = 1;
  int ranks_ = 1;
  std::function<Sums(const Tensor& point)> program_;
};

/// How many steps an ensemble would average.
[[nodiscard]] std::int64_t samples_in_window(const Setup& setup, std::int64_t every);

}  // namespace wholestep::workflows
