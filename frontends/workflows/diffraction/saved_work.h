#pragma once

#include <filesystem>

#include "frontends/bloch/preprocess.h"
#include "frontends/bloch/refine.h"
#include "frontends/workflows/common/claim.h"
#include "frontends/workflows/common/storage.h"
#include "frontends/workflows/diffraction/job.h"

namespace wholestep::workflows::diffraction {

/// Arrays that a later command may take up, with all that they depend on.
struct SavedWork {
  Settings basis;
  bloch::NamedArrays arrays;
};

/// Every setting that can change a number, the precision, and a checksum of each input file.
[[nodiscard]] Settings basis_of(const Job& job);

/// How the basis of some results differs from a command's. It is the data that make a crystal: other settings or
/// another starting model are the usual next attempt at it.
enum class Difference : std::uint8_t { none, attempt, crystal };

[[nodiscard]] Difference difference(const Settings& theirs, const Settings& ours);
/// The entry by which a JSON file records its basis in brief. A file that lacks it counts as another attempt.
[[nodiscard]] Json fingerprint_entry(const Settings& basis);
[[nodiscard]] Difference difference_in(const std::filesystem::path& json_file, const Settings& ours);

/// What the refinement of another crystal is to any command.
inline const Assessment another_crystal{Standing::foreign, "they belong to another crystal, whose data are not these"};

/// An empty object if the file is absent, or is not one.
[[nodiscard]] Json read_record(const std::filesystem::path& file);

/// Atomically, with a format version and a checksum.
void save_work(const std::filesystem::path& file, SavedWork work);

/// A file that is damaged, or of another format, is an InputError.
[[nodiscard]] SavedWork load_work(const std::filesystem::path& file);

// Preprocessing as arrays, with a row for each rotation. Rows that are shorter than others end in NaN.

[[nodiscard]] bloch::NamedArrays to_arrays(const bloch::Preprocessing& preprocessing);
/// Arrays that are missing, or do not suit one another, are an InputError.
[[nodiscard]] bloch::Preprocessing to_preprocessing(const bloch::NamedArrays& arrays);

}  // namespace wholestep::workflows::diffraction
