#pragma once

#include <string>
#include <vector>

#include "frontends/io/crystal/cif.h"

namespace wholestep::io::cif {

/// A value of "?" stands for one that is unknown.
void add_pair(Block& block, std::string tag, std::string value);

/// Each tag is the prefix and one of the names.
void add_loop(Block& block, const std::string& prefix, const std::vector<std::string>& names,
              const std::vector<std::vector<std::string>>& rows);

/// Such as "wholestep 1.2.3".
[[nodiscard]] std::string program_name();

/// The decimals that leave a positive standard uncertainty with digits from 2 to 19.
[[nodiscard]] int decimals_for(double uncertainty);

/// Such as "0.4718(8)". An uncertainty of 0 is left out.
[[nodiscard]] std::string measured_text(double value, double uncertainty, int decimals);

/// Each name and value is written so that it reads back as one, whatever it holds.
[[nodiscard]] std::string to_text(const Block& block);

}  // namespace wholestep::io::cif
