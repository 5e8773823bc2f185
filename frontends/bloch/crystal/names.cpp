#include "frontends/bloch/crystal/names.h"

#include <fmt/format.h>
#include <wholestep/error.h>

#include <algorithm>
#include <cstdint>
#include <gemmi/util.hpp>
#include <set>

#include "frontends/bloch/elements.h"

namespace wholestep::bloch {
namespace {

enum class Naming : std::uint8_t { none, all, element, label_in_any_case, label };

Naming naming_of(const Site& site, const std::string& name) {
  if (site.label == name) return Naming::label;
  if (gemmi::to_lower(site.label) == gemmi::to_lower(name)) return Naming::label_in_any_case;
  if (atomic_number(name) == site.atomic_number) return Naming::element;
  return gemmi::to_lower(name) == "all" ? Naming::all : Naming::none;
}

Naming closest_naming(const Structure& structure, const std::string& name) {
  Naming closest = Naming::none;
  for (const Site& site : structure.sites) closest = std::max(closest, naming_of(site, name));
  return closest;
}

std::vector<Naming> namings(const Structure& structure, const std::string& key, const AtomNames& names) {
  std::vector<Naming> found(structure.sites.size(), Naming::none);
  for (const std::string& name : names) {
    for (const int site : sites_named(structure, key, name))
      found[site] = std::clamp(naming_of(structure.sites[site], name), found[site], Naming::label_in_any_case);
  }
  return found;
}

}  // namespace

std::vector<int> sites_named(const Structure& structure, const std::string& key, const std::string& name) {
  constexpr std::size_t most_listed = 30;
  const Naming closest = closest_naming(structure, name);
  std::vector<int> sites;
  AtomNames labels;
  for (int site = 0; site < structure.sites.size(); ++site) {
    if (naming_of(structure.sites[site], name) == closest) sites.push_back(site);
    if (labels.size() <= most_listed)
      labels.push_back(labels.size() < most_listed ? structure.sites[site].label : "...");
  }
  if (closest != Naming::none) return sites;
  throw InputError(fmt::format("{} names {}, but the structure has no such atom or element; its atoms are {}", key,
                               name, fmt::join(labels, ", ")));
}

std::vector<int> sites_named(const Structure& structure, const std::string& key, const AtomNames& names) {
  std::set<int> sites;
  for (const std::string& text : names) {
    for (const std::string& name : names_in(structure, text)) {
      for (const int site : sites_named(structure, key, name)) sites.insert(site);
    }
  }
  return {sites.begin(), sites.end()};
}

AtomNames names_in(const Structure& structure, const std::string& text) {
  AtomNames names;
  for (const std::string& word : gemmi::split_str_multi(text, " \t,")) {
    const bool is_whole = closest_naming(structure, word) != Naming::none;
    std::ranges::copy(gemmi::split_str_multi(word, is_whole ? "" : "-"), std::back_inserter(names));
  }
  return names;
}

std::vector<TrainableSettings> trainable_sites(const Structure& structure, const RefinementSettings& settings) {
  std::vector sites(structure.sites.size(), settings.trainable);
  const auto decide = [&](const std::string& kind, auto names, auto flag) {
    const auto named_in = [&](const std::string& table, const NamedParameters& lists) {
      return namings(structure, fmt::format("refinement.{}.{}", table, kind),
                     names_in(structure, gemmi::join_str(lists.*names, ' ')));
    };
    const std::vector<Naming> fixed = named_in("fix", settings.fix);
    const std::vector<Naming> freed = named_in("free", settings.free);
    for (std::size_t i = 0; i < sites.size(); ++i) {
      if (fixed[i] != freed[i]) sites[i].*flag = freed[i] > fixed[i];
      if (fixed[i] != freed[i] || fixed[i] == Naming::none) continue;
      throw InputError(
          fmt::format("refinement.fix.{0} and refinement.free.{0} both name {1}", kind, structure.sites[i].label));
    }
  };
  decide("positions", &NamedParameters::positions, &TrainableSettings::positions);
  decide("adp", &NamedParameters::adp, &TrainableSettings::adp);
  decide("occupancy", &NamedParameters::occupancy, &TrainableSettings::occupancy);
  return sites;
}

}  // namespace wholestep::bloch
