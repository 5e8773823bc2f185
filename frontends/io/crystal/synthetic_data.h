#pragma once

#include <string>

#include "frontends/bloch/measurement.h"

namespace wholestep::io {

/// The text of a .cif_pets file that is marked SYNTHETIC, for people and for read_data. The remark says how it was
/// made.
[[nodiscard]] std::string synthetic_data(const bloch::Measurement& data, const std::string& remark);

}  // namespace wholestep::io
