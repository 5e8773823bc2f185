#include "frontends/cli/run/beginning.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontends/cli/agreement.h"
#include "frontends/cli/drbx/restart.h"
#include "frontends/io/history.h"

namespace wholestep::cli {
namespace {

std::string text_in(const Document& deck, const Path& key) {
  return deck.contains(key) ? to_toml(deck.at(key).value) : "";
}

/// That in the folder's history, if it can be read.
std::optional<Document> earlier_deck(const Case& setup) try {
  const std::filesystem::path history = setup.output.path(setup.name, Output::history);
  return parse_document(io::HistoryReader(history).attributes()["deck"], history);
} catch (const InputError&) {
  return std::nullopt;
}

/// The values of a function change with a parameter that is changed on resuming, and may with the maths library. So
/// they are not compared if the deck in the history spells it as this one does, or, failing that, if it uses a
/// parameter.
bool is_taken_on_trust(const Formula& formula, const Case& setup, const Settings& before) {
  const auto may_change = [&](const Formula& part) {
    return part.key() != formula.key() && before.contains(to_toml(part.key()));
  };
  const std::optional<Document> old_deck = earlier_deck(setup);
  if (!old_deck) return std::ranges::any_of(formula.parts(), may_change);
  const Document new_deck = parse_document(setup.resolved_deck, setup.name);
  return std::ranges::all_of(formula.parts(), [&](const Formula& part) {
    return may_change(part) || text_in(*old_deck, part.key()) == text_in(new_deck, part.key());
  });
}

/// A history of the first release does not name its run, but its deck shows the parameters and the noise.
void expect_history_to_match(const Restart& restart, const Case& setup) {
  const Document new_deck = parse_document(setup.resolved_deck, setup.name);
  const Settings& before = restart.provenance.settings;
  for (const auto& [key, entry] : earlier_deck(setup).value_or(Document())) {
    const bool is_literal = std::holds_alternative<double>(entry.value);
    const bool is_parameter = is_literal && key.front() == "parameters" && before.contains(to_toml(key));
    const bool is_seed = key.front() == "fields" && key.back() == "seed";
    if (!is_parameter && !is_seed) continue;
    if (to_toml(entry.value) == (is_seed ? text_in(new_deck, key) : before.at(to_toml(key)))) continue;
    throw InputError(fmt::format(
        "{} is the history of another run, whose {} is {}\nmove that file away, and --resume will begin a new history",
        setup.output.path(setup.name, Output::history).string(), to_toml(key), to_toml(entry.value)));
  }
}

}  // namespace

void expect_same_beginning(const Case& setup, const std::string& file) {
  const Restart restart = read_restart(file);
  expect_structure(restart, setup.structure, file);
  const Settings& before = restart.provenance.settings;
  if (setup.drbx && drbx::began_with_a_file(restart)) return;
  for (const InitialField& field : setup.fields) {
    const auto* stored = std::get_if<StoredArray>(&field.source);
    if (stored != nullptr && on_any_rank(!exists(stored->file))) continue;
    const auto* formula = std::get_if<Formula>(&field.source);
    if (formula != nullptr && from_lead(is_taken_on_trust(*formula, setup, before))) continue;
    const auto [key, value] = setting_of(field, make_field(field, setup.model, setup.precision, setup.sharding));
    if (!before.contains(key) || before.at(key) == value) continue;
    throw InputError(
        fmt::format("{} is not what the run in {} began with, so --resume would not use it\n"
                    "restore it, or start this case in another --output-dir",
                    field.context, file));
  }
  if (restart.provenance.run.empty()) on_lead([&] { expect_history_to_match(restart, setup); });
}

}  // namespace wholestep::cli
