#pragma once

#include <filesystem>

#include "frontends/bloch/refine.h"
#include "frontends/cli/diffraction/job.h"

namespace wholestep::cli::diffraction {

/// Arrays that a later command may take up, with all that they depend on.
struct SavedWork {
  io::KeyValues basis;
  bloch::NamedArrays arrays;
};

/// Every setting that can change a number, the precision, and a checksum of each input file.
[[nodiscard]] io::KeyValues basis_of(const Job& job);

/// Atomically, with a format version and a checksum.
void save_work(const std::filesystem::path& file, SavedWork work);

/// A file that is damaged, or of another format, is an InputError.
[[nodiscard]] SavedWork load_work(const std::filesystem::path& file);

}  // namespace wholestep::cli::diffraction
