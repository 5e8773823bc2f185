#include <wholestep/ops.h>

#include <algorithm>
#include <cmath>

#include "frontends/bloch/refinement/parametrisation.h"

namespace wholestep::bloch {
namespace {

/// A logit cannot start from an empty or a full site, so every share of a site starts from at least this.
constexpr double least_share = 0.01;

Decoder unused_slots(const Crystal& crystal, std::int64_t count) {
  return [shape = Shape{std::ssize(crystal.atoms()), count}](const Tensor&) { return zeros(shape); };
}

Decoder position_decoder(RawParameters& raw, const Crystal& crystal) {
  std::vector<double> start;
  for (const Site& site : crystal.structure().sites)
    start.insert(start.end(), site.position.begin(), site.position.end());
  return raw.add("positions", {std::ssize(crystal.atoms()), 3}, start);
}

/// L11, L22, L33, L21, L31 and L32 of U = L L'.
Displacements cholesky_factor(const Displacements& u) {
  const double l11 = std::sqrt(u[0]);
  const double l21 = u[3] / l11;
  const double l31 = u[4] / l11;
  const double l22 = std::sqrt(u[1] - l21 * l21);
  const double l32 = (u[5] - l21 * l31) / l22;
  return {l11, l22, std::sqrt(u[2] - l31 * l31 - l32 * l32), l21, l31, l32};
}

Tensor cholesky_product(const Tensor& factors) {
  const auto entry = [&](int i) { return slice(factors, 1, i, i + 1); };
  const auto [l11, l22, l33, l21, l31, l32] = std::array{entry(0), entry(1), entry(2), entry(3), entry(4), entry(5)};
  return concatenate({l11 * l11, l21 * l21 + l22 * l22, l31 * l31 + l32 * l32 + l33 * l33,  //
                      l21 * l11, l31 * l11, l31 * l21 + l32 * l22},
                     1);
}

Decoder displacement_decoder(RawParameters& raw, const Crystal& crystal) {
  std::vector<double> factors;
  std::vector<double> isotropic;
  std::vector<double> is_anisotropic;
  for (const Site& site : crystal.structure().sites) {
    std::ranges::copy(site.u_aniso ? cholesky_factor(*site.u_aniso) : Displacements{}, std::back_inserter(factors));
    isotropic.push_back(site.u_aniso ? 0 : std::log(std::expm1(site.u_iso)));
    is_anisotropic.push_back(site.u_aniso.has_value());
  }
  const std::int64_t sites = std::ssize(isotropic);
  return [factor = raw.add("u_cholesky", {sites, 6}, factors), scalar = raw.add("u_iso_softplus", {sites}, isotropic),
          choice = Tensor(Array({sites, 1}, is_anisotropic))](const Tensor& x) {
    return where(choice > 0, cholesky_product(factor(x)), expand_dims(softplus(scalar(x)), 1));
  };
}

/// For each site, the first that is in its place.
std::vector<int> places_of(const Crystal& crystal) {
  std::vector<int> places;
  for (int site = 0; site < crystal.atoms().size(); ++site) places.push_back(site);
  for (const Tie& tie : crystal.ties()) {
    if (tie.kind == Tie::Kind::shared_site) places[tie.site] = tie.parent;
  }
  return places;
}

/// The sites in one place divide their total by a softmax. A site alone divides 1 with a vacancy, whose logit is 0.
Decoder occupancy_decoder(RawParameters& raw, const Crystal& crystal) {
  const std::vector<int> places = places_of(crystal);
  const std::int64_t sites = std::ssize(places);
  std::vector<double> together;
  std::vector<double> totals;
  std::vector<double> vacancies;
  std::vector<double> logits;
  for (int site = 0; site < sites; ++site) {
    double total = 0;
    for (int other = 0; other < sites; ++other) {
      total += together.emplace_back(places[other] == places[site]) * crystal.atoms()[other][occupancy_slot];
    }
    const bool alone = std::ranges::count(places, places[site]) == 1;
    const double own = crystal.atoms()[site][occupancy_slot];
    const double share = std::clamp(alone || total == 0 ? own : own / total, least_share, 1 - least_share);
    totals.push_back(alone ? 1 : total);
    vacancies.push_back(alone);
    logits.push_back(std::log(alone ? share / (1 - share) : share));
  }
  return [logit = raw.add("occupancy_logits", {sites}, logits), sharing = Tensor(Array({sites, sites}, together)),
          total = Tensor(as_array(totals)), vacancy = Tensor(as_array(vacancies))](const Tensor& x) {
    const Tensor odds = exp(logit(x));
    return expand_dims(total * odds / (sum(sharing * odds, 1) + vacancy), 1);
  };
}

}  // namespace

Decoder add_site_parameters(RawParameters& raw, const Crystal& crystal) {
  const auto decoder = [&](int first, int end, const auto& make) {
    const auto is_among = [&](const Freedom& freedom) { return freedom.slot >= first && freedom.slot < end; };
    return std::ranges::any_of(crystal.freedoms(), is_among) ? make(raw, crystal) : unused_slots(crystal, end - first);
  };
  const Decoder positions = decoder(position_slot, u_slot, position_decoder);
  const Decoder displacements = decoder(u_slot, occupancy_slot, displacement_decoder);
  const Decoder occupancies = decoder(occupancy_slot, slot_count, occupancy_decoder);
  return [=](const Tensor& x) { return concatenate({positions(x), displacements(x), occupancies(x)}, 1); };
}

}  // namespace wholestep::bloch
