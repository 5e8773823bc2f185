#pragma once

#include "frontends/workflows/case/setup.h"
#include "frontends/workflows/drbx/layout.h"
#include "frontends/workflows/output/writer.h"

// The way in: a deck in DRBX's format becomes an ordinary case, which has a writer for DRBX's files.

namespace wholestep::workflows::drbx {

/// True if the deck has components and no kind, even where the former is misspelt.
[[nodiscard]] bool is_in_format(Config& deck);

struct TranslatedCase {
  Setup setup;
  /// The part that may be costly, for when the deck is finished and known to fit in memory.
  std::function<void(Setup&)> check;
};

/// Reads all the keys that only this format has.
[[nodiscard]] TranslatedCase translate(Config& deck);

// DRBX continues a run in legs, each of which starts from the fields and the time in a restart file.

/// For Setup::find_start. The case goes on with the leg in its folder if that is the one which `input` asks for, and
/// either --resume is given or the same command left it unfinished. Otherwise it begins a leg from any input. A file
/// that does not suit the case is an InputError that names the difference.
void find_leg(const Layout& layout, const std::optional<std::filesystem::path>& input, Setup& setup,
              const Options& options, Use use, Reporter& reporter);

/// What a restart file records for that.
[[nodiscard]] nlohmann::json leg_entries(const Layout& layout, const Setup& setup);

/// The way out: restart files that DRBX and wholestep can both start from, and the files that DRBX writes when a run
/// ends. Those are made from the history, and cover the frames of this leg.
[[nodiscard]] std::shared_ptr<const Writer> make_writer(const Layout& layout);

}  // namespace wholestep::workflows::drbx
