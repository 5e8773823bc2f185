#include "frontends/io/config/yaml.h"

#include <fmt/core.h>
#include <wholestep/error.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <sstream>
#include <utility>

#include "frontends/io/spelling.h"
#include "frontends/io/text.h"

namespace wholestep::config {
namespace {

constexpr std::size_t max_yaml_depth = 16;
/// Aliases can make a small text stand for an endless tree, so they count as all that they stand for.
constexpr std::size_t max_yaml_values = 100'000;
constexpr std::size_t max_yaml_bytes = 16 << 20;

/// A value with all that it holds, as an alias or a merge key takes it.
struct Subtree {
  Entry entry;
  std::map<std::string, Subtree> members;
  std::vector<Subtree> elements;

  [[nodiscard]] bool is_table() const { return std::holds_alternative<Table>(entry.value); }
};

bool is_empty(const Value& value) {
  const auto* untyped = std::get_if<Untyped>(&value);
  return untyped != nullptr && !untyped->is_list && untyped->scalars.empty();
}

/// Null if the value is no scalar.
const std::string* scalar_of(const Value& value) {
  const auto* untyped = std::get_if<Untyped>(&value);
  return untyped != nullptr && !untyped->is_list && !untyped->scalars.empty() ? &untyped->scalars.front() : nullptr;
}

Value list_of_scalars(std::span<const Subtree> elements) {
  Untyped list{.is_list = true};
  for (const Subtree& element : elements) {
    const std::string* scalar = scalar_of(element.entry.value);
    if (scalar == nullptr) return Unusable{"a list that holds a table, a list or an empty value"};
    list.scalars.push_back(*scalar);
  }
  return list;
}

/// Replaces the member << by the members of the tables that it gives. The table's own win, and then the earliest.
void resolve_merge_key(Subtree& table) {
  const auto merge = table.members.extract("<<");
  if (merge.empty()) return;
  const Subtree& given = merge.mapped();
  const bool is_list = !given.is_table() && !is_empty(given.entry.value) && scalar_of(given.entry.value) == nullptr;
  for (const Subtree& source : is_list ? std::span(given.elements) : std::span(&given, 1)) {
    if (!source.is_table()) throw InputError(given.entry.origin + ": << must give a table, or a list of tables");
    table.members.insert(source.members.begin(), source.members.end());
  }
}

/// Takes the parser's events, and not its finished tree, so that it can stop the parser at a limit.
class YamlReader final : public YAML::EventHandler {
 public:
  explicit YamlReader(std::function<std::string(const YAML::Mark&)> locate) : locate_(std::move(locate)) {}

  /// The documents that are not empty.
  std::vector<Subtree> parse(std::string_view text) {
    std::istringstream stream{std::string(text)};
    for (YAML::Parser parser(stream); parser.HandleNextDocument(*this);) continue;
    return std::move(documents_);
  }

  void add_entries(const Subtree& tree, const Path& path, Document& document) {
    // A name is copied for each entry below it.
    for (const std::string& name : path) bytes_ += name.size();
    if (bytes_ > max_yaml_bytes) refuse_as_too_large(tree.entry.origin);
    if (!path.empty()) document[path] = tree.entry;
    for (const auto& [name, member] : tree.members) add_entries(member, child_of(path, name), document);
  }

 private:
  /// A list or a table that has not ended yet.
  struct Collection {
    Subtree tree;
    YAML::anchor_t anchor = YAML::NullAnchor;
    /// That of the value to come.
    std::optional<Entry> key;
  };

  void OnDocumentStart(const YAML::Mark& at) override {
    // The parser leaves a stray comma unread, and would find an empty document before it for ever.
    if (std::exchange(document_start_, at.pos) == at.pos) throw YAML::ParserException(at, "a sign is out of place");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& at, YAML::anchor_t anchor) override { add(leaf(Untyped{}, at), anchor); }
  void OnScalar(const YAML::Mark& at, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    add(leaf(Untyped{{text}}, at), anchor);
  }
  void OnAlias(const YAML::Mark& at, YAML::anchor_t anchor) override {
    // An anchor is known once its value has ended, so this alias is inside that.
    if (!anchors_.contains(anchor)) refuse_as_too_large(locate_(at));
    count(anchors_.at(anchor), open_.size());
    add(anchors_.at(anchor), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& at, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({leaf(Untyped{.is_list = true}, at), anchor});
  }
  void OnSequenceEnd() override {
    open_.back().tree.entry.value = list_of_scalars(open_.back().tree.elements);
    close();
  }
  void OnMapStart(const YAML::Mark& at, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open_.push_back({leaf(Table{}, at), anchor});
  }
  void OnMapEnd() override {
    resolve_merge_key(open_.back().tree);
    close();
  }

  Subtree leaf(Value value, const YAML::Mark& at) {
    Subtree tree{{std::move(value), locate_(at)}};
    count(tree, open_.size());
    return tree;
  }

  void close() {
    Collection ended = std::move(open_.back());
    open_.pop_back();
    add(std::move(ended.tree), ended.anchor);
  }

  void add(Subtree tree, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = tree;
    if (open_.empty()) {
      if (!is_empty(tree.entry.value)) documents_.push_back(std::move(tree));
    } else if (Collection& parent = open_.back(); !parent.tree.is_table()) {
      parent.tree.elements.push_back(std::move(tree));
    } else if (!parent.key) {
      parent.key = std::move(tree.entry);
    } else {
      add_member(parent.tree, *std::exchange(parent.key, std::nullopt), std::move(tree));
    }
  }

  static void add_member(Subtree& table, const Entry& key, Subtree member) {
    const std::string* name = scalar_of(key.value);
    if (name == nullptr)
      throw InputError(fmt::format("{}: a key must be a name, not {}", key.origin, to_toml(key.value)));
    member.entry.origin = key.origin;
    const auto [earlier, is_new] = table.members.emplace(*name, std::move(member));
    if (is_new) return;
    throw InputError(
        fmt::format("{}: {} is given already, at {}", key.origin, io::excerpt(*name), earlier->second.entry.origin));
  }

  void count(const Subtree& tree, std::size_t depth) {
    if (const std::string* scalar = scalar_of(tree.entry.value)) bytes_ += scalar->size();
    for (const std::string& name : std::views::keys(tree.members)) bytes_ += name.size();
    if (depth > max_yaml_depth || ++values_ > max_yaml_values || bytes_ > max_yaml_bytes) {
      refuse_as_too_large(tree.entry.origin);
    }
    for (const auto& [name, member] : tree.members) count(member, depth + 1);
    for (const Subtree& element : tree.elements) count(element, depth + 1);
  }

  [[noreturn]] static void refuse_as_too_large(const std::string& origin) {
    throw InputError(fmt::format(
        "{}: this is nested or repeated too much; the limits are {} levels, {} keys and values, and {} MiB of text",
        origin, max_yaml_depth, max_yaml_values, max_yaml_bytes >> 20));
  }

  std::function<std::string(const YAML::Mark&)> locate_;
  std::vector<Subtree> documents_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Subtree> anchors_;
  int document_start_ = -1;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
};

/// The parser's own messages seldom name the cause, so this names those that cannot be seen in an editor.
std::string syntax_advice(std::string_view text) {
  if (text.find("\n\t") != std::string_view::npos) return "; indent with spaces, and not tabs";
  if (text.find("\xC2\xA0") != std::string_view::npos) return "; replace its no-break spaces with plain ones";
  return "; check the indentation, and the space after each colon";
}

/// The words that diffBloch takes.
std::optional<bool> as_boolean(const std::string& scalar) {
  const auto is_among = [word = io::lower_case(scalar)](std::initializer_list<std::string_view> words) {
    return std::ranges::count(words, word) > 0;
  };
  if (is_among({"true", "t", "yes", "y", "on", "1", "1.0"})) return true;
  return is_among({"false", "f", "no", "n", "off", "0", "0.0"}) ? std::optional(false) : std::nullopt;
}

/// YAML 1.1 lets underscores group the digits.
std::optional<double> as_number(const std::string& scalar) {
  std::string digits(io::trimmed(scalar));
  if (!digits.starts_with('_')) std::erase(digits, '_');
  return io::parse_number(digits);
}

std::optional<std::vector<double>> as_numbers(const std::vector<std::string>& scalars) {
  std::vector<double> numbers;
  for (const std::string& scalar : scalars) {
    const std::optional<double> number = as_number(scalar);
    if (!number) return std::nullopt;
    numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace

Document parse_yaml(std::string_view text, const std::string& file_name) {
  const auto locate = [&](const YAML::Mark& at) { return fmt::format("{}:{}", file_name, std::max(at.line, 0) + 1); };
  try {
    YamlReader reader(locate);
    const std::vector<Subtree> trees = reader.parse(text);
    if (trees.empty()) return {};
    if (trees.size() > 1) throw InputError(trees[1].entry.origin + ": a second document starts here; remove the ---");
    if (!trees[0].is_table()) throw InputError(trees[0].entry.origin + ": expected lines of 'key: value'");
    Document document;
    reader.add_entries(trees[0], {}, document);
    return document;
  } catch (const YAML::Exception& error) {
    throw InputError(
        fmt::format("{}: this is not valid YAML: {}{}", locate(error.mark), error.msg, syntax_advice(text)));
  }
}

Path parse_yaml_path(std::string_view key) {
  Path path;
  std::istringstream names(std::string(io::trimmed(key)) + '.');
  for (std::string name; std::getline(names, name, '.');) path.push_back(name);
  return path.size() <= max_yaml_depth && std::ranges::count(path, "") == 0 ? path : Path{};
}

Document parse_yaml_value(const Path& path, std::string_view text, const std::string& origin) {
  Document entries;
  for (Path above = parent_of(path); !above.empty(); above.pop_back()) entries[above] = {Table{}, origin};
  try {
    YamlReader reader([&](const YAML::Mark&) { return origin; });
    const std::vector<Subtree> trees = reader.parse(text);
    reader.add_entries(trees.empty() ? Subtree{{Untyped{}, origin}} : trees.front(), path, entries);
  } catch (const YAML::Exception&) {
    entries[path] = {Untyped{{std::string(text)}}, origin};
  }
  return entries;
}

Value typed_like(const Value& model, const Value& value) {
  const auto* untyped = std::get_if<Untyped>(&value);
  if (untyped == nullptr) return value;
  const auto or_unchanged = [&](const auto& typed) { return typed ? Value(*typed) : value; };
  if (std::holds_alternative<std::vector<std::string>>(model)) return untyped->scalars;
  if (std::holds_alternative<std::vector<double>>(model)) return or_unchanged(as_numbers(untyped->scalars));
  if (std::holds_alternative<Table>(model) && is_empty(value)) return Table{};
  const std::string* scalar = scalar_of(value);
  if (scalar == nullptr) return value;
  if (std::holds_alternative<bool>(model)) return or_unchanged(as_boolean(*scalar));
  if (std::holds_alternative<double>(model)) return or_unchanged(as_number(*scalar));
  return std::holds_alternative<std::string>(model) ? *scalar : value;
}

}  // namespace wholestep::config
