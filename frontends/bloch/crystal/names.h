#pragma once

#include <string>
#include <vector>

#include "frontends/bloch/settings.h"
#include "frontends/bloch/structure.h"

// The atoms that settings name. A name that stands for none is an InputError, which starts with the setting's key.

namespace wholestep::bloch {

/// The site of this label, in any letter case. Failing that, those of this element, or `all`.
[[nodiscard]] std::vector<int> sites_named(const Structure& structure, const std::string& key, const std::string& name);
/// In order, and each once.
[[nodiscard]] std::vector<int> sites_named(const Structure& structure, const std::string& key, const AtomNames& names);

/// Those in "Si1 O2", "Si1, O2" or "Si1-O2".
[[nodiscard]] AtomNames names_in(const Structure& structure, const std::string& text);

/// What is refined of each site. A label counts for more than an element, and that for more than `all`.
[[nodiscard]] std::vector<TrainableSettings> trainable_sites(const Structure& structure,
                                                             const RefinementSettings& settings);

}  // namespace wholestep::bloch
