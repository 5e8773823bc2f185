// Hasegawa-Wakatani steps as a specialist writes them by hand, over FFTW and OpenMP. It has wholestep's seven
// transforms to a stage, skips the columns outside the band, and keeps each row in the cache from its inverse
// transforms to its forward ones. Usage: fftw_step START.npz LENGTH DT ALPHA KAPPA NU FINAL.npz. For each line "STEPS
// THREADS" of its input it runs from the start, saves the last fields, and prints the seconds of the steps.

#include <fftw3.h>

#include <array>
#include <chrono>
#include <complex>
#include <iostream>
#include <memory>
#include <numbers>

#include "frontends/io/npz.h"

namespace {

using Complex = std::complex<double>;
using FftwPlan = std::unique_ptr<fftw_plan_s, void (*)(fftw_plan)>;

/// Columns are transformed this many at a time.
constexpr std::int64_t strip_width = 4;

/// Aligned as FFTW likes, and zero at first.
template <class T>
class Aligned {
 public:
  explicit Aligned(std::int64_t size) : data_(static_cast<T*>(fftw_malloc(size * sizeof(T))), fftw_free) {
    std::fill_n(data_.get(), size, T());
  }
  T& operator[](std::int64_t i) const { return data_.get()[i]; }

 private:
  std::unique_ptr<T, void (*)(void*)> data_;
};

fftw_complex* raw(Complex& first) { return reinterpret_cast<fftw_complex*>(&first); }
Complex times_i(Complex z) { return {-z.imag(), z.real()}; }

struct Constants {
  double length;
  double dt;
  double alpha;
  double kappa;
  double nu;
};

/// Modes are stored as [strip, row, column in the strip].
class HandWritten {
 public:
  HandWritten(std::int64_t n, const Constants& constants) : n_(n), constants_(constants) {
    for (std::int64_t i = 0; i < n_; ++i) {
      const std::int64_t mode = 2 * i < n_ ? i : i - n_;
      k_.push_back(2 * std::numbers::pi * static_cast<double>(mode) / constants.length);
      if (std::abs(mode) < band_) rows_.push_back(i);
    }
    for_each_mode(0, strips_, [&](std::int64_t at, double kx, double ky, bool inside) {
      const double k2 = kx * kx + ky * ky;
      to_potential_[at] = k2 == 0 ? 0 : -1 / k2;
      scale_[at] = inside ? 1 / static_cast<double>(n_ * n_) : 0;
    });
  }

  void start(int field, const ws::Array& values) {
    Row row(n_);
    for (std::int64_t i = 0; i < n_; ++i) {
      std::ranges::copy(values.values<double>().subspan(i * n_, n_), &row.product[0]);
      store_row(row, work_[0], i);
    }
    for (std::int64_t strip = 0; strip < strips_; ++strip) transform(forward_, work_[0], strip);
    for (std::int64_t at = 0; at < size_; ++at) state_.at(field)[at] = stage_.at(field)[at] = scale_[at] * work_[0][at];
  }

  [[nodiscard]] ws::Array on_grid(int field) {
    std::copy_n(&state_.at(field)[0], size_, &work_[0][0]);
    for (std::int64_t strip = 0; strip < strips_; ++strip) transform(inverse_, work_[0], strip);
    ws::Array values(ws::DType::float64, {n_, n_});
    Row row(n_);
    for (std::int64_t i = 0; i < n_; ++i) {
      load_row(row, work_[0], i, row.product);
      std::copy_n(&row.product[0], n_, &values.values<double>()[i * n_]);
    }
    return values;
  }

  void advance(int steps, int threads) {
#pragma omp parallel num_threads(threads)
    {
      Row row(n_);
#pragma omp for schedule(static)
      for (std::int64_t strip = 0; strip < strips_; ++strip) begin_stage(strip);
      for (int stage = 0; stage < 4 * steps; ++stage) {
#pragma omp for schedule(static)
        for (std::int64_t i = 0; i < n_; ++i) form_fluxes(row, i);
#pragma omp for schedule(static)
        for (std::int64_t strip = 0; strip < strips_; ++strip) {
          end_stage(strip, stage % 4);
          begin_stage(strip);
        }
      }
    }
  }

 private:
  using Modes = Aligned<Complex>;

  struct Row {
    Modes modes;
    Aligned<double> phi_x, phi_y, density, product;
    explicit Row(std::int64_t n) : modes(n), phi_x(n), phi_y(n), density(n), product(n) {}
  };

  void for_each_mode(std::int64_t first_strip, std::int64_t end, const auto& visit) const {
    for (std::int64_t first = first_strip * strip_width; first < end * strip_width; first += strip_width) {
      for (const std::int64_t i : rows_) {
#pragma omp simd
        for (std::int64_t j = 0; j < strip_width; ++j)
          visit(first * n_ + i * strip_width + j, k_[i], k_[first + j], first + j < band_);
      }
    }
  }

  [[nodiscard]] FftwPlan plan_columns(int sign) const {
    const int n = static_cast<int>(n_);
    fftw_complex* data = raw(work_[0][0]);
    return {fftw_plan_many_dft(1, &n, strip_width, data, nullptr, strip_width, 1, data, nullptr, strip_width, 1, sign,
                               FFTW_PATIENT),
            fftw_destroy_plan};
  }

  void transform(const FftwPlan& plan, const Modes& modes, std::int64_t strip) const {
    fftw_complex* data = raw(modes[strip * n_ * strip_width]);
    fftw_execute_dft(plan.get(), data, data);
  }

  void load_row(Row& row, const Modes& from, std::int64_t i, Aligned<double>& to) const {
    for (std::int64_t strip = 0; strip < strips_; ++strip)
      std::copy_n(&from[(strip * n_ + i) * strip_width], strip_width, &row.modes[strip * strip_width]);
    std::fill(&row.modes[band_], &row.modes[n_ / 2 + 1], Complex());
    fftw_execute_dft_c2r(to_real_.get(), raw(row.modes[0]), &to[0]);
  }

  void store_row(Row& row, const Modes& to, std::int64_t i) const {
    fftw_execute_dft_r2c(from_real_.get(), &row.product[0], raw(row.modes[0]));
    for (std::int64_t strip = 0; strip < strips_; ++strip)
      std::copy_n(&row.modes[strip * strip_width], strip_width, &to[(strip * n_ + i) * strip_width]);
  }

  void begin_stage(std::int64_t strip) {
    for_each_mode(strip, strip + 1, [&](std::int64_t at, double kx, double ky, bool /*inside*/) {
      const Complex turned = times_i(to_potential_[at] * stage_[0][at]);
      work_[0][at] = kx * turned;
      work_[1][at] = ky * turned;
      work_[2][at] = stage_[1][at];
    });
    for (int i = 0; i < 3; ++i) {
      std::fill_n(&work_.at(i)[(strip * n_ + band_) * strip_width], (n_ - std::ssize(rows_)) * strip_width, Complex());
      transform(inverse_, work_.at(i), strip);
    }
  }

  void form_fluxes(Row& row, std::int64_t i) const {
    load_row(row, work_[0], i, row.phi_x);
    load_row(row, work_[1], i, row.phi_y);
    load_row(row, work_[2], i, row.density);
    const auto flux = [&](const Modes& to, const auto& at) {
#pragma omp simd
      for (std::int64_t j = 0; j < n_; ++j) row.product[j] = at(row.phi_x[j], row.phi_y[j], row.density[j]);
      store_row(row, to, i);
    };
    flux(work_[0], [](double x, double y, double /*n*/) { return x * y; });
    flux(work_[1], [](double x, double y, double /*n*/) { return x * x - y * y; });
    flux(work_[2], [](double x, double /*y*/, double n) { return x * n; });
    flux(work_[3], [](double /*x*/, double y, double n) { return y * n; });
  }

  void end_stage(std::int64_t strip, int stage) {
    for (const Modes& each : work_) transform(forward_, each, strip);
    const Constants c = constants_;
    const double weight = c.dt / (stage % 3 == 0 ? 6 : 3);
    const double reach = stage == 2 ? c.dt : c.dt / 2;
    const auto update = [&](int field, std::int64_t at, Complex rate) {
      const Complex total = (stage == 0 ? state_[field][at] : total_[field][at]) + weight * rate;
      stage_[field][at] = stage == 3 ? total : state_[field][at] + reach * rate;
      (stage == 3 ? state_ : total_)[field][at] = total;
    };
    for_each_mode(strip, strip + 1, [&](std::int64_t at, double kx, double ky, bool /*inside*/) {
      const Complex zeta = stage_[0][at];
      const Complex n = stage_[1][at];
      const Complex phi = to_potential_[at] * zeta;
      const Complex coupling = c.alpha * (phi - n);
      const double damping = c.nu * (kx * kx + ky * ky) * (kx * kx + ky * ky);
      const Complex of_zeta = scale_[at] * ((kx * kx - ky * ky) * work_[0][at] - kx * ky * work_[1][at]);
      const Complex of_n = scale_[at] * times_i(ky * work_[2][at] - kx * work_[3][at]);
      update(0, at, coupling - of_zeta - damping * zeta);
      update(1, at, coupling - of_n - damping * n - c.kappa * ky * times_i(phi));
    });
  }

  std::int64_t n_;
  Constants constants_;
  std::int64_t band_ = (n_ - 1) / 3 + 1;
  std::int64_t strips_ = (band_ + strip_width - 1) / strip_width;
  std::int64_t size_ = strips_ * n_ * strip_width;
  std::vector<double> k_;
  /// Those in the band.
  std::vector<std::int64_t> rows_;
  Aligned<double> to_potential_{size_};
  /// Of a forward transform, and zero outside the band.
  Aligned<double> scale_{size_};
  std::array<Modes, 2> state_{Modes(size_), Modes(size_)};
  std::array<Modes, 2> stage_{Modes(size_), Modes(size_)};
  std::array<Modes, 2> total_{Modes(size_), Modes(size_)};
  std::array<Modes, 4> work_{Modes(size_), Modes(size_), Modes(size_), Modes(size_)};
  FftwPlan forward_ = plan_columns(FFTW_FORWARD);
  FftwPlan inverse_ = plan_columns(FFTW_BACKWARD);
  Row trial_{n_};
  FftwPlan from_real_{
      fftw_plan_dft_r2c_1d(n_, &trial_.product[0], raw(trial_.modes[0]), FFTW_PATIENT | FFTW_DESTROY_INPUT),
      fftw_destroy_plan};
  FftwPlan to_real_{fftw_plan_dft_c2r_1d(n_, raw(trial_.modes[0]), &trial_.product[0], FFTW_PATIENT),
                    fftw_destroy_plan};
};

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  const auto number = [&](int i) { return std::stod(words.at(i)); };
  const auto start = ws::io::read_npz(words.at(1)).arrays;
  HandWritten model(start.at("density").shape().at(0), {number(2), number(3), number(4), number(5), number(6)});
  for (int steps = 0, threads = 0; std::cin >> steps >> threads;) {
    model.start(0, start.at("vorticity"));
    model.start(1, start.at("density"));
    const auto before = std::chrono::steady_clock::now();
    model.advance(steps, threads);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - before;
    ws::io::write_npz(words.at(7), {{{"vorticity", model.on_grid(0)}, {"density", model.on_grid(1)}}});
    std::cout << elapsed.count() << '\n' << std::flush;
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
