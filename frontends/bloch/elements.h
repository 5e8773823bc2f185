#pragma once

#include <optional>
#include <string_view>

namespace wholestep::bloch {

inline constexpr int hydrogen = 1;
/// Lawrencium: the last that has a scattering factor.
inline constexpr int last_element = 103;

/// Of a bare symbol in any letter case. D is hydrogen.
[[nodiscard]] std::optional<int> atomic_number(std::string_view symbol);
[[nodiscard]] std::string_view element_symbol(int atomic_number);

/// In Å, after B. Cordero and others, Dalton Trans. 2008, 2832.
[[nodiscard]] double covalent_radius(int atomic_number);

/// The elastic scattering factor f of a neutral atom for electrons, in Å, with no relativistic factor.
[[nodiscard]] double scattering_factor(int atomic_number, double g_squared);

}  // namespace wholestep::bloch
