#include "frontends/io/crystal/yaml.h"

#include <fmt/core.h>
#include <wholestep/error.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <sstream>
#include <utility>

#include "frontends/io/crystal/text.h"

namespace wholestep::io::yaml {
namespace {

using Kind = Node::Kind;

using Locate = std::function<std::string(const YAML::Mark&)>;

constexpr int most_mebibytes = 1;
constexpr std::size_t deepest = 16;
/// Aliases can make a small text stand for an endless tree, so they count as all that they stand for.
constexpr std::size_t most_nodes = 100'000;
constexpr std::size_t most_text_bytes = 16 << 20;

/// Replaces the entry << of a map by the entries of the maps that it gives. The map's own win, and then the earliest.
void merge_into(Node& map) {
  const auto entry = std::ranges::find(map.children, "<<", &Node::name);
  if (entry == map.children.end()) return;
  const Node merged = std::move(*entry);
  map.children.erase(entry);
  std::set<std::string> names;
  for (const Node& own : map.children) names.insert(own.name);
  for (const Node& source : merged.kind == Kind::list ? std::span(merged.children) : std::span(&merged, 1)) {
    if (source.kind != Kind::map) throw InputError(merged.origin + ": << must give a section, or a list of sections");
    for (const Node& child : source.children) {
      if (names.insert(child.name).second) map.children.push_back(child);
    }
  }
}

/// Builds the documents from the parser's events, so that it can stop the parser at a limit.
class Builder final : public YAML::EventHandler {
 public:
  explicit Builder(Locate locate) : locate_(std::move(locate)) {}

  /// Those that are not empty.
  std::vector<Node> parse(const std::string& text) && {
    std::istringstream stream(text);
    for (YAML::Parser parser(stream); parser.HandleNextDocument(*this);) continue;
    return std::move(documents_);
  }

 private:
  /// A list or a map that has not ended yet.
  struct Collection {
    Node node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    /// That of the value to come.
    std::optional<Node> key;
    std::map<std::string, std::string> origins_by_name;
  };

  void OnDocumentStart(const YAML::Mark& at) override {
    // The parser leaves a stray comma unread, and would find an empty document before it for ever.
    if (std::exchange(document_start_, at.pos) == at.pos) throw YAML::ParserException(at, "a sign is out of place");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& at, YAML::anchor_t anchor) override { add(counted({.origin = locate_(at)}), anchor); }
  void OnScalar(const YAML::Mark& at, const std::string& /*tag*/, YAML::anchor_t anchor,
                const std::string& text) override {
    add(counted({.kind = Kind::scalar, .text = text, .origin = locate_(at)}), anchor);
  }
  void OnAlias(const YAML::Mark& at, YAML::anchor_t anchor) override {
    // An anchor is known once its node has ended, so this alias is inside that.
    if (!anchors_.contains(anchor)) refuse_as_too_large(locate_(at));
    add(counted(anchors_.at(anchor)), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& at, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    start(Kind::list, at, anchor);
  }
  void OnMapStart(const YAML::Mark& at, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    start(Kind::map, at, anchor);
  }
  void OnSequenceEnd() override { end(); }
  void OnMapEnd() override { end(); }

  void start(Kind kind, const YAML::Mark& at, YAML::anchor_t anchor) {
    open_.push_back({counted({.kind = kind, .origin = locate_(at)}), anchor});
  }

  void end() {
    Collection ended = std::move(open_.back());
    open_.pop_back();
    if (ended.node.kind == Kind::map) merge_into(ended.node);
    add(std::move(ended.node), ended.anchor);
  }

  void add(Node node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) {
      if (node.kind != Kind::empty) documents_.push_back(std::move(node));
    } else if (open_.back().node.kind == Kind::list) {
      open_.back().node.children.push_back(std::move(node));
    } else {
      add_to_map(open_.back(), std::move(node));
    }
  }

  static void add_to_map(Collection& map, Node node) {
    if (!map.key) {
      map.key = std::move(node);
      return;
    }
    node.name = std::move(map.key->text);
    node.origin = std::move(map.key->origin);
    map.key.reset();
    if (const auto [earlier, is_new] = map.origins_by_name.emplace(node.name, node.origin); !is_new) {
      throw InputError(fmt::format("{}: {} is given already, at {}", node.origin, excerpt(node.name), earlier->second));
    }
    map.node.children.push_back(std::move(node));
  }

  Node counted(Node node) {
    count(node, open_.size());
    return node;
  }

  void count(const Node& node, std::size_t depth) {
    text_bytes_ += node.name.size() + node.text.size();
    if (depth > deepest || ++nodes_ > most_nodes || text_bytes_ > most_text_bytes) refuse_as_too_large(node.origin);
    for (const Node& child : node.children) count(child, depth + 1);
  }

  [[noreturn]] static void refuse_as_too_large(const std::string& origin) {
    throw InputError(fmt::format(
        "{}: this is nested or repeated too much; the limits are {} levels, {} keys and values, and {} MiB of text",
        origin, deepest, most_nodes, most_text_bytes >> 20));
  }

  Locate locate_;
  std::vector<Node> documents_;
  std::vector<Collection> open_;
  std::map<YAML::anchor_t, Node> anchors_;
  int document_start_ = -1;
  std::size_t nodes_ = 0;
  std::size_t text_bytes_ = 0;
};

/// The parser's own messages seldom name the cause, so this names those that cannot be seen in an editor.
std::string syntax_advice(std::string_view text) {
  if (text.find("\n\t") != std::string_view::npos) return "; indent with spaces, and not tabs";
  if (text.find("\xC2\xA0") != std::string_view::npos) return "; replace its no-break spaces with plain ones";
  return "; check the indentation, and the space after each colon";
}

Node parse_value(const std::string& text, const std::string& origin) {
  try {
    const std::vector<Node> documents = Builder([&](const YAML::Mark&) { return origin; }).parse(text);
    return documents.empty() ? Node{.origin = origin} : documents.front();
  } catch (const YAML::Exception&) {
    return {.kind = Kind::scalar, .text = text, .origin = origin};
  }
}

Node& child_to_set(Node& parent, const std::string& name, const std::string& origin) {
  if (parent.kind == Kind::empty) parent = {.kind = Kind::map, .name = parent.name, .origin = origin};
  if (parent.kind != Kind::map) {
    throw InputError(fmt::format("{}: {} is {}, but must be a section for {}", parent.origin, parent.name,
                                 parent.kind == Kind::list ? "a list" : excerpt(parent.text), origin));
  }
  const auto found = std::ranges::find(parent.children, name, &Node::name);
  return found != parent.children.end() ? *found : parent.children.emplace_back(Node{.name = name});
}

}  // namespace

const Node* Node::child(std::string_view key) const {
  const auto found = std::ranges::find(children, key, &Node::name);
  return kind == Kind::map && found != children.end() ? &*found : nullptr;
}

Node read(const std::filesystem::path& path) {
  const std::string text = read_lines(path, most_mebibytes);
  const auto locate = [&](const YAML::Mark& at) {
    return fmt::format("{}:{}", path.string(), std::max(at.line, 0) + 1);
  };
  try {
    std::vector<Node> documents = Builder(locate).parse(text);
    if (documents.empty()) return {.kind = Kind::map, .origin = locate({})};
    if (documents.size() > 1) throw InputError(documents[1].origin + ": a second document starts here; remove the ---");
    if (documents[0].kind != Kind::map) throw InputError(documents[0].origin + ": expected lines of 'key: value'");
    return std::move(documents[0]);
  } catch (const YAML::Exception& error) {
    throw InputError(
        fmt::format("{}: this is not valid YAML: {}{}", locate(error.mark), error.msg, syntax_advice(text)));
  }
}

void apply_override(Node& root, const std::string& assignment) {
  const std::string origin = "--set " + assignment;
  const std::size_t equals = assignment.find('=');
  const std::vector<std::string> names = split_key(trimmed(std::string_view(assignment).substr(0, equals)));
  if (equals == std::string::npos || names.size() > deepest || std::ranges::count(names, "") > 0) {
    throw InputError(origin + ": write it as section.key=value");
  }
  Node* target = &root;
  for (const std::string& name : names) target = &child_to_set(*target, name, origin);
  *target = parse_value(assignment.substr(equals + 1), origin);
  target->name = names.back();
}

std::vector<std::string> split_key(std::string_view key) {
  std::vector<std::string> names(1);
  for (const char letter : key) {
    if (letter == '.') {
      names.emplace_back();
    } else {
      names.back() += letter;
    }
  }
  return names;
}

}  // namespace wholestep::io::yaml
