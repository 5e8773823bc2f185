#include "frontends/io/crystal/yaml.h"

#include <fmt/core.h>
#include <wholestep/error.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <functional>

#include "frontends/io/crystal/text.h"

namespace wholestep::io::yaml {
namespace {

using Kind = Node::Kind;

/// Aliases can make a small text stand for an endless tree.
constexpr int deepest = 16;
constexpr int most_nodes = 100'000;

class Converter {
 public:
  explicit Converter(std::function<std::string(const YAML::Mark&)> locate) : locate_(std::move(locate)) {}

  Node convert(const YAML::Node& source, const YAML::Mark& place, int depth = 0) {
    Node node{.origin = locate_(place)};
    if (depth > deepest || ++count_ > most_nodes)
      throw InputError(node.origin + ": this is nested or repeated too much");
    if (source.IsScalar()) {
      node.kind = Kind::scalar;
      node.text = source.Scalar();
    } else if (source.IsSequence()) {
      node.kind = Kind::list;
      for (const YAML::Node& element : source) node.children.push_back(convert(element, element.Mark(), depth + 1));
    } else if (source.IsMap()) {
      node.kind = Kind::map;
      for (const auto& entry : source)
        add(node, entry.first.Scalar(), convert(entry.second, entry.first.Mark(), depth + 1));
    }
    return node;
  }

 private:
  static void add(Node& map, const std::string& name, Node value) {
    if (const Node* earlier = map.child(name)) {
      throw InputError(fmt::format("{}: {} is given already, at {}", value.origin, excerpt(name), earlier->origin));
    }
    value.name = name;
    map.children.push_back(std::move(value));
  }

  std::function<std::string(const YAML::Mark&)> locate_;
  int count_ = 0;
};

/// The parser's own messages seldom name the cause, so this names those that cannot be seen in an editor.
std::string syntax_advice(std::string_view text) {
  if (text.find("\n\t") != std::string_view::npos) return "; indent with spaces, and not tabs";
  if (text.find("\xC2\xA0") != std::string_view::npos) return "; replace its no-break spaces with plain ones";
  return "; check the indentation, and the space after each colon";
}

Node parse_value(const std::string& text, const std::string& origin) {
  try {
    return Converter([&](const YAML::Mark&) { return origin; }).convert(YAML::Load(text), {});
  } catch (const YAML::Exception&) {
    return {.kind = Kind::scalar, .text = text, .origin = origin};
  }
}

Node& child_to_set(Node& parent, const std::string& name, const std::string& origin) {
  if (parent.kind != Kind::map) parent = {.kind = Kind::map, .name = parent.name, .origin = origin};
  const auto found = std::ranges::find(parent.children, name, &Node::name);
  return found != parent.children.end() ? *found : parent.children.emplace_back(Node{.name = name});
}

}  // namespace

const Node* Node::child(std::string_view key) const {
  const auto found = std::ranges::find(children, key, &Node::name);
  return kind == Kind::map && found != children.end() ? &*found : nullptr;
}

Node read(const std::filesystem::path& path) {
  const std::string text = read_lines(path);
  const auto locate = [&](const YAML::Mark& at) {
    return fmt::format("{}:{}", path.string(), std::max(at.line, 0) + 1);
  };
  try {
    std::vector<Node> documents;
    for (const YAML::Node& document : YAML::LoadAll(text)) {
      if (!document.IsNull()) documents.push_back(Converter(locate).convert(document, document.Mark()));
    }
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
