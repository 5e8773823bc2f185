#pragma once

#include <wholestep/tensor.h>

#include <vector>

#include "frontends/bloch/crystal/crystal.h"

namespace wholestep::bloch {

/// The atoms of a cell as [sites, images], each a linear function of its site. Sites with fewer images than the most
/// are filled up with ones that count for nothing.
struct CellLayout {
  explicit CellLayout(const Crystal& crystal);

  /// If so, an image stands for its opposite too, and positions are measured from the inversion centre.
  bool centric = false;
  /// The distinct atomic numbers.
  std::vector<int> elements;
  /// [sites, elements]: 1 for the element of each site.
  Tensor element_of_site;
  /// [sites, images]: how many atoms each stands for, per Å³.
  Tensor densities;
  /// [sites, images, 3, 3] and [sites, images, 3].
  Tensor rotations;
  Tensor translations;
  /// [sites, images, 6, 6]: from the components of a site's U to those of an image's U*.
  Tensor u_maps;
  /// [6]: from the same to U_eq.
  Tensor u_equivalent;
};

}  // namespace wholestep::bloch
