#include "frontends/bloch/comparison/beams.h"

#include <fmt/core.h>
#include <wholestep/error.h>

#include <algorithm>
#include <numbers>
#include <numeric>

#include "frontends/bloch/algebra.h"
#include "frontends/bloch/arrays.h"

namespace wholestep::bloch {
namespace {

/// The coupling matrix of so many would take 20 GB.
constexpr std::size_t most_beams = 50'000;

struct Candidate {
  Miller index{};
  Vector3 g{};
};

/// S(g), for the wavenumber K.
double excitation_error(const Vector3& g, double wavenumber) { return g[2] - dot(g, g) / (2 * wavenumber); }

/// How far any tilt can move the z component of a unit vector.
double greatest_swing(const std::vector<Matrix3>& tilts) {
  double swing = 0;
  for (const Matrix3& tilt : tilts) swing = std::max(swing, length(minus(tilt[2], identity3[2])));
  return swing;
}

/// The integers l for which start + l step may be shorter than `radius` and within `height` of the plane z = 0.
std::pair<int, int> column_range(const Vector3& start, const Vector3& step, double radius, double height) {
  const double nearest = -dot(start, step) / dot(step, step);
  const double half_square = nearest * nearest + (radius * radius - dot(start, start)) / dot(step, step);
  if (half_square < -1e-9) return {1, 0};
  double middle = nearest;
  double half = std::sqrt(std::abs(half_square));
  if (height < half * std::abs(step[2])) {
    middle = -start[2] / step[2];
    half = height / std::abs(step[2]);
  }
  return {static_cast<int>(std::floor(middle - half)), static_cast<int>(std::ceil(middle + half))};
}

/// In order, the reflections that some tilt might excite.
std::vector<Candidate> candidates(const Rocking& rocking, const BlochwaveSettings& settings) {
  const double g_max = settings.g_max;
  const double slack = settings.sg_max + g_max * greatest_swing(rocking.tilts);
  const double height = slack + g_max * g_max / (2 * rocking.wavenumber);
  const Matrix3 direct_axes = inverse(rocking.orientation);
  const int h_max = static_cast<int>(g_max * length(direct_axes[0])) + 1;
  const int k_max = static_cast<int>(g_max * length(direct_axes[1])) + 1;
  const Vector3 step = transposed(rocking.orientation)[2];
  std::vector<Candidate> result;
  for (int h = -h_max; h <= h_max; ++h) {
    for (int k = -k_max; k <= k_max; ++k) {
      const auto [first, last] = column_range(times(rocking.orientation, Miller{h, k, 0}), step, g_max, height);
      for (int l = first; l <= last; ++l) {
        const Vector3 g = times(rocking.orientation, Miller{h, k, l});
        if (std::abs(excitation_error(g, rocking.wavenumber)) < slack && length(g) < g_max) {
          result.push_back({{h, k, l}, g});
        }
      }
    }
  }
  return result;
}

class Segmenter {
 public:
  Segmenter(const Rocking& rocking, const BlochwaveSettings& settings)
      : rocking_(rocking), settings_(settings), candidates_(candidates(rocking, settings)) {}

  [[nodiscard]] std::vector<Segment> per_tilt() const {
    std::vector<Segment> segments;
    for (int j = 0; j < rocking_.tilts.size(); ++j) segments.push_back({j, j, excited(j, j)});
    return segments;
  }

  /// Halves the range for as long as its middle excites too many beams that its ends do not.
  void bisect(int first, int last, std::vector<Segment>& segments) const {
    std::vector<Miller> ends = excited(first, last);
    const int middle = (first + last) / 2;
    const double missed = std::ranges::count_if(candidates_, [&](const Candidate& candidate) {
      return is_excited(candidate, middle) && !is_excited(candidate, first) && !is_excited(candidate, last);
    });
    if (last > first + 1 && missed / ends.size() > settings_.union_max_new_beams_pct) {
      bisect(first, middle, segments);
      bisect(middle + 1, last, segments);
    } else {
      segments.push_back({first, last, std::move(ends)});
    }
  }

  /// Runs of nearly equal length, each with the beams of its own first tilt and of the next run's.
  [[nodiscard]] std::vector<Segment> fixed() const {
    const int count = static_cast<int>(rocking_.tilts.size());
    const int runs = std::min(settings_.fixed_n_segments, count);
    const auto mark = [&](int run) { return std::min(run * (count / runs) + std::min(run, count % runs), count - 1); };
    std::vector<Segment> segments;
    for (int run = 0; run < runs && (run == 0 || mark(run) < count - 1); ++run) {
      segments.push_back({mark(run), mark(run + 1) - 1, excited(mark(run), mark(run + 1))});
    }
    segments.back().last_tilt = count - 1;
    return segments;
  }

 private:
  [[nodiscard]] bool is_excited(const Candidate& candidate, int tilt) const {
    return std::abs(excitation_error(times(rocking_.tilts[tilt], candidate.g), rocking_.wavenumber)) < settings_.sg_max;
  }

  /// At either of two tilts.
  [[nodiscard]] std::vector<Miller> excited(int one, int other) const {
    std::vector<Miller> beams;
    for (const Candidate& candidate : candidates_) {
      if (is_excited(candidate, one) || is_excited(candidate, other)) beams.push_back(candidate.index);
    }
    if (beams.size() <= most_beams) return beams;
    throw InputError(fmt::format("{} beams are excited at once, and the limit is {}; lower blochwave.g_max or sg_max",
                                 beams.size(), most_beams));
  }

  const Rocking& rocking_;
  const BlochwaveSettings& settings_;
  std::vector<Candidate> candidates_;
};

}  // namespace

std::vector<Segment> find_segments(const Rocking& rocking, const BlochwaveSettings& settings) {
  const Segmenter segmenter(rocking, settings);
  if (settings.coupling_mode == Coupling::per_tilt) return segmenter.per_tilt();
  if (!settings.union_adaptive) return segmenter.fixed();
  std::vector<Segment> segments;
  segmenter.bisect(0, static_cast<int>(rocking.tilts.size()) - 1, segments);
  return segments;
}

// The fringes of a rocking curve are 1 / thickness apart in S.
Rocking thinned(const Rocking& rocking, const BlochwaveSettings& settings, double thickness, double fineness) {
  const int count = static_cast<int>(rocking.tilts.size());
  std::vector<double> lengths{0};
  for (const Miller& h : rocking.wanted) lengths.push_back(length(times(rocking.orientation, h)));
  const double step = length(minus(rocking.tilts[std::min(1, count - 1)][2], rocking.tilts[0][2])) * median(lengths);
  const int stride = static_cast<int>(std::clamp(1 / (fineness * thickness * step), 1.0, std::max(count / 8.0, 1.0)));
  Rocking result{.orientation = rocking.orientation,
                 .wanted = rocking.wanted,
                 .wavenumber = rocking.wavenumber,
                 .twin_laws = rocking.twin_laws};
  for (int first = 0; first < count; first += stride) {
    const int end = std::min(first + stride, count);
    const int middle = (first + end - 1) / 2;
    const int number = static_cast<int>(result.tilts.size());
    result.tilts.push_back(rocking.tilts[middle]);
    result.weights.push_back(std::reduce(&rocking.weights[first], &rocking.weights[end - 1] + 1));
    const Matrix3 tilted = times(rocking.tilts[middle], rocking.orientation);
    Segment own{number, number, std::ranges::find_if(rocking.segments, [&](const Segment& each) {
                                  return each.last_tilt >= middle;
                                })->beams};
    std::erase_if(own.beams, [&](const Miller& h) {
      return std::abs(excitation_error(times(tilted, h), rocking.wavenumber)) >= settings.sg_max;
    });
    result.segments.push_back(std::move(own));
  }
  return result;
}

bool is_scored(const Miller& h, const Rocking& rocking, const Measurement& measurement,
               const BlochwaveSettings& settings) {
  const Vector3 g = times(rocking.orientation, h);
  const double across = measurement.geometry == Geometry::precession ? g[0] : g[2];
  const double swept = measurement.half_range * std::numbers::pi / 180 * std::sqrt(g[1] * g[1] + across * across);
  const double error = std::abs(excitation_error(g, rocking.wavenumber));
  const auto has_it = [&](const Segment& segment) { return std::ranges::binary_search(segment.beams, h); };
  return error < settings.rsg * swept && swept - error > settings.dsg && std::ranges::any_of(rocking.segments, has_it);
}

}  // namespace wholestep::bloch
