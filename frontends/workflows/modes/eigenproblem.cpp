#include "frontends/workflows/modes/eigenproblem.h"

// g++ 12 sees a use after free in Spectra's Arnoldi, where there is none.
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuse-after-free"
#endif

#include <Spectra/GenEigsSolver.h>
#include <fmt/core.h>
#include <wholestep/wholestep.h>

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <numbers>
#include <numeric>

namespace wholestep::workflows {
namespace {

using Number = std::complex<double>;

/// Up to here, all the eigenvalues are found in about a second.
constexpr std::int64_t most_dense_unknowns = 512;
constexpr std::int64_t least_basis = 100;
constexpr int most_restarts = 2000;
/// A share of the fastest rate.
constexpr double residual_tolerance = 1e-11;
/// A share of the highest frequency.
constexpr double equal_growth = 1e-10;

std::int64_t size_of(const Shape& shape) {
  return std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

bool comes_first(Number a, Number b) { return a.real() != b.real() ? a.real() > b.real() : a.imag() > b.imag(); }

/// By falling real part. Waves whose growth differs only by rounding come by rising frequency, and share that growth.
std::vector<std::pair<Number, std::size_t>> in_order(std::span<const Number> values) {
  double grain = 0;
  for (const Number value : values) grain = std::max(grain, equal_growth * std::abs(value.imag()));
  std::vector<std::pair<Number, std::size_t>> all;
  for (const Number value : values) all.emplace_back(value, all.size());
  std::ranges::sort(all, {}, [&](const auto& entry) {
    const Number value = entry.first;
    return std::tuple{grain > 0 ? -std::round(value.real() / grain) : -value.real(), std::abs(value.imag()),
                      -value.imag(), -value.real()};
  });
  for (std::size_t i = 1; i < all.size(); ++i)
    all[i].first.real(std::min(all[i].first.real(), all[i - 1].first.real()));
  return all;
}

Array unit_vector(const Shape& shape, std::int64_t place) {
  Array x(DType::float64, shape);
  x.values<double>()[place] = 1;
  return x;
}

Array noise_of(const Shape& shape) {
  RandomStream stream(0, "modes");
  Array x(DType::float64, shape);
  std::ranges::generate(x.values<double>(), [&] { return stream.uniform() - 0.5; });
  return x;
}

Eigen::Map<const Eigen::VectorXd> as_vector(const Array& x) { return {x.values<double>().data(), x.size()}; }

Array normalised(const Shape& shape, const Eigen::VectorXcd& vector) {
  Eigen::Index largest = 0;
  vector.cwiseAbs().maxCoeff(&largest);
  Array fields(DType::complex128, shape);
  Eigen::Map<Eigen::VectorXcd>(fields.values<Number>().data(), vector.size()) = vector / vector[largest];
  return fields;
}

/// The Jacobian, with what no state holds sent far to the left, and all then shifted so far to the right that a
/// tolerance which is relative to each eigenvalue is one for them all.
class ShiftedJacobian {
 public:
  using Scalar = double;

  explicit ShiftedJacobian(const LinearisedRates& rates)
      : rates_(rates), shift_(rates.fastest_rate > 0 ? rates.fastest_rate : 1) {}

  [[nodiscard]] Eigen::Index rows() const { return size_of(rates_.shape); }
  [[nodiscard]] Eigen::Index cols() const { return rows(); }
  [[nodiscard]] double shift() const { return shift_; }

  void perform_op(const double* in, double* out) const {
    Array x = Array::unfilled(DType::float64, rates_.shape);
    std::copy_n(in, rows(), x.values<double>().begin());
    const Array image = rates_.jacobian(x);
    const Array kept = rates_.project(x);
    Eigen::Map<Eigen::VectorXd>(out, rows()) = as_vector(image) + shift_ * (2 * as_vector(kept) - as_vector(x));
  }

 private:
  const LinearisedRates& rates_;
  double shift_;
};

Spectrum chosen(const LinearisedRates& rates, const Eigen::VectorXcd& values, const Eigen::MatrixXcd& vectors,
                double shift, std::int64_t count) {
  Spectrum found;
  for (const auto& [value, i] : in_order({values.data(), values.data() + values.size()})) {
    if (std::ssize(found.modes) == count) break;
    const Array fields = normalised(rates.shape, vectors.col(i));
    if (as_vector(rates.project(real(fields).array())).cwiseAbs().maxCoeff() > 0.5)
      found.modes.push_back({value - shift, fields});
  }
  return found;
}

Spectrum by_dense_matrix(const LinearisedRates& rates, std::int64_t count) {
  const ShiftedJacobian jacobian(rates);
  Eigen::MatrixXd matrix(jacobian.rows(), jacobian.rows());
  for (Eigen::Index j = 0; j < matrix.cols(); ++j)
    jacobian.perform_op(unit_vector(rates.shape, j).values<double>().data(), matrix.col(j).data());
  matrix.diagonal().array() -= jacobian.shift();
  const Eigen::EigenSolver<Eigen::MatrixXd> solver(matrix);
  if (solver.info() != Eigen::Success) throw Error("the QR iteration for the eigenvalues did not converge");
  Spectrum found = chosen(rates, solver.eigenvalues(), solver.eigenvectors(), 0, count);
  found.method = "the whole matrix";
  return found;
}

Spectrum by_arnoldi(const LinearisedRates& rates, std::int64_t count) {
  ShiftedJacobian jacobian(rates);
  // A few more keep a conjugate pair together, and make it unlikely that one is passed over.
  const std::int64_t wanted = std::min(count + 2, jacobian.rows() - 2);
  Spectra::GenEigsSolver solver(jacobian, wanted, std::min(std::max(3 * wanted, least_basis), jacobian.rows()));
  solver.init(rates.project(noise_of(rates.shape)).values<double>().data());
  solver.compute(Spectra::SortRule::LargestReal, most_restarts, residual_tolerance, Spectra::SortRule::LargestReal);
  if (solver.info() != Spectra::CompInfo::Successful) {
    throw Error(fmt::format(
        "Arnoldi's iteration found {} of {} eigenvalues in {} products; the rest may share their real parts, as "
        "undamped waves do. A coarser mesh or a little damping would help",
        solver.eigenvalues().size(), wanted, solver.num_operations()));
  }
  Spectrum found = chosen(rates, solver.eigenvalues(), solver.eigenvectors(), jacobian.shift(), count);
  found.method = "Arnoldi's iteration";
  return found;
}

/// If the Jacobian is the same at every point of a periodic grid, it is a small matrix for each wave, which is the
/// transform of its response to a pulse.
class Waves {
 public:
  explicit Waves(const LinearisedRates& rates)
      : rates_(rates), fields_(rates.shape[0]), cells_(size_of(rates.shape) / fields_), transform_(transformed, {}) {
    for (std::int64_t j = 0; j < fields_; ++j)
      symbols_.push_back(modes_of(rates.jacobian(unit_vector(rates.shape, j * cells_))));
  }

  [[nodiscard]] bool are_the_modes() const {
    const Array noise = noise_of(rates_.shape);
    const Array before = modes_of(noise);
    const Array after = modes_of(rates_.jacobian(noise));
    double error = 0;
    double size = 0;
    for (std::int64_t wave = 0; wave < cells_; ++wave) {
      error += (matrix_at(wave) * column_of(before, wave) - column_of(after, wave)).squaredNorm();
      size += column_of(after, wave).squaredNorm();
    }
    return std::sqrt(error) <= eigenvalue_resolution * std::sqrt(size);
  }

  [[nodiscard]] Spectrum spectrum(std::int64_t count) const {
    const Array held = modes_of(rates_.project(unit_vector(rates_.shape, 0)));
    Spectrum found{.method = "each wave alone"};
    // The waves that are held fill a box.
    std::vector<std::pair<Shape, std::int64_t>> waves;
    for (std::int64_t wave = 0; wave < cells_; ++wave) {
      if (std::abs(held.values<Number>()[wave]) > 0.5) waves.emplace_back(turns_of(wave), wave);
    }
    std::ranges::sort(waves);
    found.first_wave = waves.front().first;
    Shape shape{fields_};
    for (std::size_t axis = 0; axis < found.first_wave.size(); ++axis)
      shape.push_back(waves.back().first[axis] - found.first_wave[axis] + 1);
    const std::span<Number> values = found.dispersion.emplace(DType::complex128, shape).values<Number>();
    for (std::size_t w = 0; w < waves.size(); ++w) {
      Eigen::VectorXcd own =
          Eigen::ComplexEigenSolver<Eigen::MatrixXcd>(matrix_at(waves[w].second), false).eigenvalues();
      std::sort(own.begin(), own.end(), comes_first);
      for (std::int64_t i = 0; i < fields_; ++i) values[i * waves.size() + w] = own[i];
    }
    for (const auto& [value, i] : in_order(values)) {
      if (std::ssize(found.modes) == count) break;
      found.modes.push_back(mode_of(value, waves[i % waves.size()].second));
    }
    return found;
  }

 private:
  static Tensor transformed(const Tensor& x) {
    Tensor modes = x;
    for (int axis = 1; axis < x.ndim(); ++axis) modes = fft(modes, axis);
    return modes;
  }

  [[nodiscard]] Array modes_of(const Array& x) const { return transform_(Tensor(x)).array(); }

  [[nodiscard]] Eigen::VectorXcd column_of(const Array& modes, std::int64_t wave) const {
    return Eigen::Map<const Eigen::MatrixXcd>(modes.values<Number>().data(), cells_, fields_).row(wave).transpose();
  }

  [[nodiscard]] Eigen::MatrixXcd matrix_at(std::int64_t wave) const {
    Eigen::MatrixXcd matrix(fields_, fields_);
    for (std::int64_t j = 0; j < fields_; ++j) matrix.col(j) = column_of(symbols_[j], wave);
    return matrix;
  }

  /// Of a place in the transform, or with negative ones wrapped, the index of a cell.
  [[nodiscard]] Shape turns_of(std::int64_t place) const {
    Shape turns(rates_.shape.size() - 1);
    for (std::size_t axis = turns.size(); axis-- > 0; place /= rates_.shape[axis + 1]) {
      const std::int64_t n = rates_.shape[axis + 1];
      turns[axis] = (place % n + (n - 1) / 2) % n - (n - 1) / 2;
    }
    return turns;
  }

  [[nodiscard]] Eigenmode mode_of(Number value, std::int64_t wave) const {
    const Eigen::ComplexEigenSolver<Eigen::MatrixXcd> solver(matrix_at(wave));
    Eigen::Index nearest = 0;
    (solver.eigenvalues().array() - value).abs().minCoeff(&nearest);
    const Shape turns = turns_of(wave);
    Eigen::MatrixXcd fields(cells_, fields_);
    for (std::int64_t cell = 0; cell < cells_; ++cell) {
      double phase = 0;
      for (std::size_t axis = 0; const std::int64_t index : turns_of(cell)) {
        phase += static_cast<double>(turns[axis] * index) / static_cast<double>(rates_.shape[axis + 1]);
        ++axis;
      }
      fields.row(cell) = std::polar(1.0, 2 * std::numbers::pi * phase) * solver.eigenvectors().col(nearest).transpose();
    }
    return {value, normalised(rates_.shape, fields.reshaped()), turns};
  }

  const LinearisedRates& rates_;
  std::int64_t fields_;
  std::int64_t cells_;
  Program<Tensor (*)(const Tensor&)> transform_;
  /// For each field, the transform of the response.
  std::vector<Array> symbols_;
};

}  // namespace

Spectrum leading_modes(const LinearisedRates& rates, std::int64_t count) {
  if (!as_vector(rates.jacobian(noise_of(rates.shape))).allFinite())
    throw Error("the rates have no finite derivative at these fields, so there are no modes");
  if (const Waves waves(rates); waves.are_the_modes()) return waves.spectrum(count);
  return size_of(rates.shape) <= most_dense_unknowns ? by_dense_matrix(rates, count) : by_arnoldi(rates, count);
}

}  // namespace wholestep::workflows
