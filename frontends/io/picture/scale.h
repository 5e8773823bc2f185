#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "frontends/io/plot.h"

namespace wholestep::io::picture {

struct Tick {
  /// From 0 at the start of the axis to 1 at its end.
  double fraction = 0;
  std::string label;
};

struct Ticks {
  std::vector<Tick> marks;
  /// What the labels leave out to stay short: with "×10⁻⁶ +2", the label 3 stands for 2.000003.
  std::string note;
};

/// Places values along an axis or a colour bar.
class Scale {
 public:
  /// A single value is given room on both sides. `margin` widens the range at each end by that share of it.
  [[nodiscard]] static Scale linear(Interval range, double margin = 0);
  /// The range must be positive and cover at least a decade.
  [[nodiscard]] static Scale logarithmic(Interval range, double margin = 0);

  /// 0 at the lower end and 1 at the upper; NaN for a value that is not finite.
  [[nodiscard]] double fraction(double value) const;

  /// Ticks at round values, which cut the axis into at most about `intervals` parts.
  [[nodiscard]] Ticks ticks(int intervals) const;

 private:
  Scale(long double lower, long double upper, double margin, bool logarithmic);

  // The wider exponent holds the span of any two doubles, and a fraction of the smallest.
  long double lower_;
  long double upper_;
  bool logarithmic_;
};

/// The least and greatest of the finite values, if there are any.
[[nodiscard]] std::optional<Interval> finite_range(std::span<const double> values);

}  // namespace wholestep::io::picture
