#include "frontends/io/crystal/cif_lexer.h"

#include <algorithm>
#include <gemmi/cif.hpp>
#include <string>

namespace wholestep::io::cif {
namespace {

namespace pegtl = tao::pegtl;
namespace rules = gemmi::cif::rules;
using Kind = Lexeme::Kind;

template <Kind kind, class... Rules>
struct As : pegtl::seq<Rules...> {};

template <char quote>
using Quoted = pegtl::seq<pegtl::one<quote>, rules::quoted_tail<pegtl::one<quote>>>;

// gemmi's rules for quotes and text fields give up on the whole file when one is left open, so here each has a second
// form that takes what is there.
using AnyLexeme = pegtl::sor<As<Kind::heading, rules::str_data, rules::datablockname>,
                             As<Kind::loop, rules::str_loop, pegtl::at<rules::ws_or_eof>>, As<Kind::tag, rules::tag>,
                             As<Kind::text_field, rules::field_sep, pegtl::until<rules::field_sep>>,
                             As<Kind::open_text_field, rules::field_sep, pegtl::star<pegtl::any>>,
                             As<Kind::quoted, pegtl::sor<Quoted<'\''>, Quoted<'"'>>>,
                             As<Kind::open_quote, pegtl::one<'\'', '"'>, pegtl::star<pegtl::not_one<'\n'>>>,
                             As<Kind::word, pegtl::plus<rules::nonblank_ch>>>;

template <class Rule>
struct Collect : pegtl::nothing<Rule> {};

template <Kind kind, class... Rules>
struct Collect<As<kind, Rules...>> {
  template <class Match>
  static void apply(const Match& match, std::string_view text, const std::function<void(const Lexeme&)>& visit) {
    visit({kind, text.substr(match.iterator().byte, match.size()), static_cast<int>(match.iterator().line)});
  }
};

}  // namespace

void for_each_lexeme(std::string_view text, const std::function<void(const Lexeme&)>& visit) {
  // The grammar knows only printable ASCII, so it is shown a letter or a space for every other byte.
  std::string ascii(text);
  std::replace_if(ascii.begin(), ascii.end(), [](unsigned char byte) { return byte > '~'; }, 'x');
  std::replace_if(ascii.begin(), ascii.end(), [](char byte) { return byte < ' ' && byte != '\n'; }, ' ');
  pegtl::parse<pegtl::star<pegtl::sor<rules::whitespace, AnyLexeme>>, Collect>(pegtl::memory_input(ascii, ""), text,
                                                                               visit);
}

}  // namespace wholestep::io::cif
