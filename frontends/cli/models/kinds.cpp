#include "frontends/cli/models/kinds.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontends/cli/models/four_field.h"
#include "frontends/cli/models/hasegawa_wakatani.h"
#include "frontends/cli/models/two_field.h"
#include "frontends/io/spelling.h"

namespace wholestep::cli {
namespace {

struct Kind {
  std::string name;
  Model (*read)(Config&);
};

}  // namespace

Model read_model(Config& deck) {
  const std::vector<Kind> kinds{
      {"hasegawa-wakatani", read_hasegawa_wakatani}, {"two-field", read_two_field}, {"four-field", read_four_field}};

  // Which keys are valid depends on the kind, so this one cannot wait for the check of the whole deck.
  const Key kind = deck["model"]["kind"];
  if (!kind.given()) {
    if (const std::string slip = deck.misspelling_of("model.kind"); !slip.empty()) {
      throw InputError(slip + " is unknown; did you mean 'model.kind'?");
    }
    kind.refuse(
        fmt::format("is missing; a deck names its model, which may be {}, or lists model.components as DRBX's do",
                    io::listed(names_of(kinds), "or")));
  }
  return std::ranges::find(kinds, kind.one_of(names_of(kinds)), &Kind::name)->read(deck);
}

}  // namespace wholestep::cli
