#include "policy/machine/requirements.h"

#include "policy/base/host.h"

namespace gpuaudit {
namespace {

constexpr size_t kLongestRequirement = 4096, kMostRequirements = 4096;
constexpr int kDeepestMarker = 16;

Truth truth(bool value) { return value ? Truth::yes : Truth::no; }

Truth negated(Truth a) { return a == Truth::unknown ? a : truth(a == Truth::no); }

Truth both(Truth a, Truth b) {
  return a == Truth::no || b == Truth::no ? Truth::no : a == Truth::yes ? b : Truth::unknown;
}

Truth either(Truth a, Truth b) { return negated(both(negated(a), negated(b))); }

// Consumes the letters at the start of `text` that `accept` takes, after any blanks.
template <typename Accept>
Text take_while(Text& text, Accept accept) {
  text = trim(text);
  Text taken = text.substr(0, std::ranges::find_if_not(text, accept) - text.begin());
  text.remove_prefix(taken.size());
  return taken;
}

Text take_name(Text& text) {
  return take_while(text, [](char letter) {
    return is_digit(letter) || ((letter | 0x20) >= 'a' && (letter | 0x20) <= 'z') ||
           letter == '-' || letter == '_' || letter == '.';
  });
}

Text take_operator(Text& text) {
  return take_while(text, [](char letter) { return Text("<>=!~").find(letter) != Text::npos; });
}

// "2.5.1rc1+cu124" is the release 2.5.1, the suffix "rc1" and the local part "cu124".
struct PackageVersion {
  Version release;
  Text suffix, local;

  explicit PackageVersion(Text text) : local(after(text, "+")) {
    text = before(text, "+");
    Text digits = take_while(text, [](char letter) { return is_digit(letter) || letter == '.'; });
    suffix = text;
    release = Version::parse(digits);
    size_t fields = std::ranges::count(digits, '.') + (digits.ends_with('.') ? 0 : 1);
    // An epoch, or a number or a count of them that Version cannot hold.
    if (suffix.starts_with('!') || release.count != fields) release = {};
  }
};

// Missing fields count as zeros.
int padded_order(const Version& a, const Version& b) {
  return a.fields == b.fields ? 0 : a.fields < b.fields ? -1 : 1;
}

bool has_padded_prefix(const Version& version, const Version& prefix) {
  return std::equal(prefix.fields.begin(), prefix.fields.begin() + prefix.count,
                    version.fields.begin());
}

Truth satisfies_clause(Text clause, const PackageVersion& ours) {
  Text relation = take_operator(clause);
  PackageVersion theirs(trim(clause));
  if (!ours.release.known() || !theirs.release.known()) return Truth::unknown;
  if (theirs.suffix == "*") {
    Truth matches = truth(has_padded_prefix(ours.release, theirs.release));
    return relation == "==" ? matches : relation == "!=" ? negated(matches) : Truth::unknown;
  }
  int order = padded_order(ours.release, theirs.release);
  // The order among the pre-releases and post-releases of one release is not worked out.
  if (order == 0 && ours.suffix != theirs.suffix) return Truth::unknown;
  bool is_equal = order == 0 && (theirs.local.empty() || theirs.local == ours.local);
  if (relation == "==") return truth(is_equal);
  if (relation == "!=") return truth(!is_equal);
  if (relation == ">=") return truth(order >= 0);
  if (relation == "<=") return truth(order <= 0);
  if (relation == ">") return truth(order > 0);
  if (relation == "<") return truth(order < 0);
  if (relation != "~=" || theirs.release.count < 2) return Truth::unknown;
  return truth(order >= 0 &&
               has_padded_prefix(ours.release, theirs.release.first(theirs.release.count - 1)));
}

// Reads a marker and evaluates it in one pass.
class Marker {
 public:
  Marker(Text text, const MarkerFacts& facts) : rest_(text), facts_(facts) {}

  Truth evaluate() {
    Truth result = alternatives(0);
    return is_damaged_ || !trim(rest_).empty() ? Truth::unknown : result;
  }

 private:
  struct Operand {
    Text text;
    bool is_variable = false;
  };

  bool take(Text word) {
    rest_ = trim(rest_);
    bool is_next = rest_.starts_with(word);
    if (is_next) rest_.remove_prefix(word.size());
    return is_next;
  }

  Truth alternatives(int depth) {
    Truth result = Truth::no;
    do {
      Truth all = term(depth);
      while (!is_damaged_ && take("and")) all = both(all, term(depth));
      result = either(result, all);
    } while (!is_damaged_ && take("or"));
    return result;
  }

  Truth term(int depth) {
    if (!take("(")) return comparison();
    Truth inner = depth < kDeepestMarker ? alternatives(depth + 1) : Truth::unknown;
    is_damaged_ |= depth == kDeepestMarker || !take(")");
    return inner;
  }

  Operand operand() {
    for (Text quote : {"\"", "'"}) {
      if (!take(quote)) continue;
      is_damaged_ |= !contains(rest_, quote);
      Text literal = before(rest_, quote);
      rest_ = after(rest_, quote);
      return {literal};
    }
    Text name = take_name(rest_);
    is_damaged_ |= name.empty();
    return {name, true};
  }

  static std::optional<Text> value_of(const Operand& operand) {
    if (!operand.is_variable) return operand.text;
    if (operand.text == "sys_platform") return "linux";
    if (operand.text == "platform_system") return "Linux";
    if (operand.text == "os_name") return "posix";
    if (operand.text == "platform_machine") return before(kTriplet, "-");
    return {};
  }

  Truth comparison() {
    Operand left = operand();
    Text relation = take_operator(rest_);
    if (relation.empty() && take("not")) relation = take("in") ? "not in" : "";
    if (relation.empty() && take("in")) relation = "in";
    Operand right = operand();
    is_damaged_ |= relation.empty();
    if (left.is_variable && !right.is_variable) {
      if (left.text == "python_version")
        return allows(concat(relation, right.text), facts_.python.text());
      if (left.text == "extra" && relation == "==")
        return truth(facts_.with_any_extra || has(facts_.extras, normalised(right.text)));
    }
    std::optional a = value_of(left), b = value_of(right);
    if (!a || !b) return Truth::unknown;
    if (relation == "==" || relation == "!=") return truth((*a == *b) == (relation == "=="));
    if (relation.ends_with("in")) return truth(contains(*b, *a) == (relation == "in"));
    return Truth::unknown;
  }

  Text rest_;
  const MarkerFacts& facts_;
  bool is_damaged_ = false;
};

}  // namespace

String normalised(Text name) { return folded(join(Split(name, "."), "-")); }

std::optional<Requirement> parse_requirement(Text line) {
  Text rest = before(line, ";");
  Requirement requirement{.name = normalised(take_name(rest)), .marker = trim(after(line, ";"))};
  if (requirement.name.empty() || line.size() > kLongestRequirement) return {};
  if (rest = trim(rest); rest.starts_with('[')) {
    if (!contains(rest, "]")) return {};
    for (Text extra : Split(before(rest.substr(1), "]"), ",")) {
      if (!trim(extra).empty()) requirement.extras.push_back(normalised(trim(extra)));
    }
    rest = trim(after(rest, "]"));
  }
  bool is_bracketed = rest.starts_with('(') && rest.ends_with(')');
  requirement.range = is_bracketed ? trim(rest.substr(1, rest.size() - 2)) : rest;
  return requirement;
}

std::optional<Vector<Requirement>> parse_metadata(Text text) {
  Vector<Requirement> requirements;
  bool has_name = false, in_requirement = false;
  for (Text line : Split(text, "\n")) {
    // The description follows the first empty line.
    if (line.empty() || line == "\r") break;
    if (line[0] == ' ' || line[0] == '\t') {
      // A licence's text goes on like this. A requirement that did would be cut short here.
      if (in_requirement) return {};
      continue;
    }
    String field = folded(before(line.substr(0, 32), ":"));
    has_name |= field == "name";
    in_requirement = field == "requires-dist";
    if (!in_requirement) continue;
    std::optional requirement = parse_requirement(after(line, ":"));
    if (!requirement || requirements.size() == kMostRequirements) return {};
    requirements.push_back(std::move(*requirement));
  }
  if (!has_name) return {};
  return requirements;
}

Truth allows(Text range, Text version) {
  Truth result = Truth::yes;
  for (Text clause : Split(range, ",")) {
    if (!trim(clause).empty())
      result = both(result, satisfies_clause(clause, PackageVersion(version)));
  }
  return result;
}

bool falls_short(Text range, const Version& release) {
  for (Text clause : Split(range, ",")) {
    Text relation = take_operator(clause);
    bool sets_a_floor = relation == ">=" || relation == ">" || relation == "==" || relation == "~=";
    if (sets_a_floor && compare(release, PackageVersion(trim(clause)).release) < 0) return true;
  }
  return false;
}

Truth holds(Text marker, const MarkerFacts& facts) {
  return trim(marker).empty() ? Truth::yes : Marker(marker, facts).evaluate();
}

}  // namespace gpuaudit
