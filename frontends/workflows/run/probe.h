#pragma once

#include <span>

#include "frontends/io/history.h"
#include "frontends/workflows/case/setup.h"

namespace wholestep::workflows {

/// Reads time.average_after, output.trace_every and output.spectra.
void read_sampling(Config& deck, Setup& setup);

inline constexpr const char* wavenumber_name = "wavenumber";

/// One of the things that a sample holds.
struct Gauge {
  /// A counter is a diagnostic of the integrator's, and has no average.
  enum class Kind : std::uint8_t { diagnostic, counter, profile, spectrum };

  Kind kind = Kind::diagnostic;
  std::string name;
  std::string long_name;
  std::vector<std::string> axes;
  Shape shape;
  /// Of its first element in a sample.
  std::int64_t offset = 0;

  template <class Item>
  [[nodiscard]] std::span<const Item> part_of(const std::vector<Item>& sample) const {
    return std::span(sample).subspan(offset, count_of(shape));
  }
};

/// Takes from a state what is small enough to follow closely in time: the diagnostics, the profiles and any spectra.
class Probe {
 public:
  explicit Probe(const Setup& setup);

  /// In that order.
  [[nodiscard]] const std::vector<Gauge>& gauges() const { return gauges_; }
  /// Those that the gauges lie along.
  [[nodiscard]] const std::vector<io::Coordinate>& coordinates() const { return coordinates_; }
  /// Empty if there is no such coordinate.
  [[nodiscard]] std::vector<double> points_along(const std::string& axis) const;
  [[nodiscard]] std::int64_t width() const { return count_of(gauges_); }

  /// All their elements, as a float64 vector.
  [[nodiscard]] Tensor operator()(const Evolution& evolution, const Tensors& state, const Tensors& parameters) const;

 private:
  void add(Gauge gauge);
  void add_spectra(const Setup& setup);
  [[nodiscard]] Tensor spectrum_of(const Tensor& field) const;

  std::vector<Gauge> gauges_;
  std::vector<io::Coordinate> coordinates_;
  std::vector<Axis> axes_;
  /// The indices of the axes that are transformed, and of the fields that have spectra.
  std::vector<int> transformed_;
  std::vector<std::size_t> fields_;
  /// Of the shells of wavenumber.
  double thickness_ = 0;
  std::int64_t shells_ = 0;
};

}  // namespace wholestep::workflows
