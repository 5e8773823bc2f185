#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "frontends/io/failure.h"
#include "frontends/io/magnetic/formats.h"

namespace wholestep::io::magnetic {
namespace {

using Curve = std::vector<std::vector<double>>;

constexpr double full_turn = 2 * std::numbers::pi;
constexpr std::size_t most_terms = 513;
constexpr std::size_t most_curves = 10'000;

/// Each coordinate has the coefficients of 1, sin t, cos t, sin 2t and so on.
Coil sampled_coil(const Curve& curve, double current) {
  const std::size_t count = std::max<std::size_t>(128, 4 * curve[0].size());
  Coil coil{std::vector<Cartesian>(count), std::vector<Cartesian>(count), current};
  for (std::size_t entry = 0; entry < 3 * count; ++entry) {
    const std::vector<double>& terms = curve[entry % 3];
    double& position = coil.points[entry / 3][entry % 3] = terms[0];
    for (std::size_t k = 1; 2 * k < terms.size(); ++k) {
      const double rate = k * full_turn / count;
      const std::size_t index = entry / 3;
      const Place term = Place(terms[2 * k], -terms[2 * k - 1]) * std::polar(1.0, rate * index);
      position += term.real();
      coil.tangents[index][entry % 3] -= rate * term.imag();
    }
  }
  return coil;
}

/// Under (x, -y, -z) if `parity` is -1, and then a rotation.
Coil image_of(Coil coil, double parity, double angle) {
  for (std::vector<Cartesian>* vectors : {&coil.points, &coil.tangents}) {
    for (Cartesian& v : *vectors) {
      const Place turned = Place(v[0], parity * v[1]) * std::polar(1.0, angle);
      v = {turned.real(), turned.imag(), parity * v[2]};
    }
  }
  coil.current *= parity;
  return coil;
}

template <class T>
T member(const nlohmann::json& file, const char* name, std::string_view form, const std::filesystem::path& path) try {
  return file.at(name).get<T>();
} catch (const nlohmann::json::exception&) {
  fail_to_read(path, fmt::format("ESSOS's coils need '{}', which is {}", name, form));
}

nlohmann::json parsed(std::string_view text, const std::filesystem::path& path) try {
  return nlohmann::json::parse(text);
} catch (const nlohmann::json::exception& error) {
  const std::string_view message = error.what();
  const bool is_cut = message.find("end of input") != std::string_view::npos ||
                      !text.substr(0, text.find_last_not_of(" \t\n") + 1).ends_with('}');
  fail_to_read(path, fmt::format("{}: {}", is_cut ? "it is cut short" : "it is not JSON",
                                 message.substr(message.find("] ") + 2)));
}

}  // namespace

Coils parse_essos(std::string_view text, const std::filesystem::path& path) {
  const nlohmann::json file = parsed(text, path);
  const auto curves = member<std::vector<Curve>>(file, "dofs_curves", "numbers as [coil][x, y or z][term]", path);
  const auto currents = member<std::vector<double>>(file, "dofs_currents", "a list of numbers", path);
  const auto periods = member<double>(file, "nfp", "a number", path);
  const auto is_symmetric = member<bool>(file, "stellsym", "true or false", path);
  if (periods < 1 || periods > most_periods || periods != std::round(periods)) {
    fail_to_read(path, fmt::format("nfp must be a whole number from 1 to {}, not {}", most_periods, periods));
  }
  if (curves.empty() || curves.size() != currents.size() || curves.size() * periods > most_curves) {
    fail_to_read(path, fmt::format("it has {} curves and {} currents, where it needs as many of each, and from 1 to {} "
                                   "in the torus",
                                   curves.size(), currents.size(), most_curves));
  }
  Coils coils{static_cast<int>(periods)};
  const auto is_series = [](const auto& terms) { return terms.size() % 2 == 1 && terms.size() <= most_terms; };
  for (std::size_t i = 0; i < curves.size(); ++i) {
    if (curves[i].size() != 3 || !std::ranges::all_of(curves[i], is_series)) {
      fail_to_read(path, fmt::format("dofs_curves[{}] needs x, y and z, each with an odd number of terms up to {}", i,
                                     most_terms));
    }
  }
  // Sampling may take minutes, so it comes after every check.
  for (std::size_t i = 0; i < curves.size(); ++i) {
    const Coil coil = sampled_coil(curves[i], currents[i]);
    for (int period = 0; period < coils.periods; ++period) {
      coils.coils.push_back(image_of(coil, 1, full_turn * period / periods));
      if (is_symmetric) coils.coils.push_back(image_of(coil, -1, full_turn * period / periods));
    }
  }
  return coils;
}

}  // namespace wholestep::io::magnetic
