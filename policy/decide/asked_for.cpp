#include "policy/decide/asked_for.h"

#include "policy/base/paths.h"
#include "policy/decide/family.h"
#include "policy/machine/metadata.h"
#include "policy/vendors/cuda.h"

namespace gpuaudit {
namespace {

// vLLM's environment, one of the largest, has about 200.
constexpr size_t kMostDistributions = 1000;

struct Mention {
  String package;  // where the walk started
  String declared_by, range;
  // False if it stands under a marker that could not be evaluated.
  bool is_certain = true;
};

// Follows requirements from package to package, and collects those that name one distribution. With
// `any_major`, "nvidia-cudnn" stands for "nvidia-cudnn-cu12" and its like too.
class Mentions {
 public:
  Mentions(const Lookup& lookup, Text wanted, bool any_major = false)
      : engine_(lookup.engine),
        roots_(wheel_roots(engine_, lookup.home, lookup.request.loaded)),
        wanted_(wanted),
        any_major_(any_major),
        python_(Version::parse(engine_.interpreter.version)) {}

  enum class Reach : uint8_t { own_lines, dependencies };

  void add(const Distribution& package, Reach reach) {
    start_ = package.name;
    queue_ = {{package, {}}};
    for (size_t i = 0; i < queue_.size() && seen_.size() < kMostDistributions; i++) {
      Step step = queue_[i];
      read(step, i == 0, reach);
    }
  }

  const Vector<String>& roots() const { return roots_; }

  Vector<Mention> found;
  // Set if the metadata of a package that a walk started from could not be understood.
  bool is_incomplete = false;

 private:
  struct Step {
    Distribution distribution;
    Vector<String> extras;
  };

  // pip does not record which extras were installed. A package's own extras are taken to be, as
  // far as they lead to the wheel directly or through another package's extras. An extra for tests
  // that brings torch along does not make torch's wheels this package's.
  void read(const Step& step, bool is_start, Reach reach) {
    const std::optional<Vector<Requirement>>& lines = requirements_of(engine_, step.distribution);
    is_incomplete |=
        is_start && !lines && engine_.disk.holds(step.distribution.directory, "METADATA");
    if (!lines) return;
    for (const Requirement& line : *lines) {
      bool names_it = line.name == wanted_ || (any_major_ && without_major(line.name) == wanted_);
      if (!names_it && reach == Reach::own_lines) continue;
      Truth applies = holds(line.marker, {python_,
                                          {step.extras.data(), step.extras.size()},
                                          is_start && (names_it || !line.extras.empty())});
      if (applies == Truth::no) continue;
      if (names_it) {
        found.push_back({start_, step.distribution.name, line.range, applies == Truth::yes});
      } else if (applies == Truth::yes &&
                 seen_.try_emplace(concat(line.name, " ", join(line.extras, ","))).second) {
        if (std::optional next = find_distribution(engine_, roots_, line.name))
          queue_.push_back({*next, line.extras});
      }
    }
  }

  Engine& engine_;
  Vector<String> roots_;
  String wanted_, start_;
  bool any_major_;
  Version python_;
  Vector<Step> queue_;
  Map<bool> seen_;
};

bool names_directory(Engine& engine, const Object& object, Text relative) {
  // On Red Hat the wheels may lie in lib while the RPATH leads into lib64.
  return std::ranges::any_of(own_search_path(engine, object), [&](const SearchEntry& entry) {
    return entry.directory.view().ends_with(relative);
  });
}

// The requester first, and then the loaded libraries, as far as they belong to Python packages.
Objects packaged_objects(const Lookup& lookup) {
  Objects objects;
  const Object& requester = lookup.request.requester;
  if (!package_root(lookup.engine, parent(lookup.engine.absolute(requester.path))).empty())
    objects.push_back(requester);
  for (const Object& object : lookup.request.loaded) {
    if (!site_packages_of(object.path).empty() && object.path != requester.path)
      objects.push_back(object);
  }
  return objects;
}

bool has_package(const Lookup& lookup) {
  Engine& engine = lookup.engine;
  return !lookup.path.empty() ||
         !package_root(engine, parent(engine.absolute(lookup.request.requester.path))).empty();
}

void add_packages_in_use(const Lookup& lookup, Mentions& mentions) {
  Vector<String> directories;
  for (const Object& object : packaged_objects(lookup)) {
    String path = lookup.engine.absolute(object.path);
    // The files of one directory nearly always belong to one distribution.
    if (has(directories, parent(path))) continue;
    directories.push_back(parent(path));
    if (std::optional owner = owner_of(lookup.engine, path))
      mentions.add(*owner, Mentions::Reach::dependencies);
  }
}

// A script's ctypes call cannot be told from that of a package whose own libraries are not loaded
// yet. So where nobody in use asks for the wheel, any installed package's range counts.
void add_installed_packages(Engine& engine, Mentions& mentions) {
  for (const String& root : mentions.roots()) {
    for (const Distribution& installed : distributions_in(engine, root))
      mentions.add(installed, Mentions::Reach::own_lines);
  }
}

// cuDNN asks for libcudnn_ops.so.9.1.0 and libcudnn_ops.so.9.1 before libcudnn_ops.so.9. If ld.so
// finds none of the longer names, it ends with its file for the last.
const MappedFile* what_loader_ends_with(const Lookup& lookup) {
  if (!lookup.unaided().certain) return nullptr;
  if (lookup.unaided().file != nullptr || lookup.is_needed || lookup.terms.version.count < 2)
    return lookup.replaced();
  String last = concat(lookup.stem, ".so.", lookup.terms.version.first(1).text());
  return predict(lookup.engine, last, lookup.request.requester, lookup.request.loaded).file;
}

Reason first_floor_above(const Mentions& mentions, const Release& release) {
  for (const Mention& mention : mentions.found) {
    if (mention.is_certain && !release.is_lower_bound &&
        falls_short(mention.range, release.version))
      return {Reason::outside_range, mention.range, mention.declared_by, release.version};
  }
  return {};
}

}  // namespace

Proof who_asks_for(const Lookup& lookup, const Copy& copy) {
  Engine& engine = lookup.engine;
  std::optional wheel = wheel_of(engine, lookup.rule, *copy.file);
  Text directory = parent(copy.path());
  Text relative = directory.substr(package_root(engine, directory).size());
  std::optional<String> asker;
  for (const Object& object : packaged_objects(lookup)) {
    if (!asker && names_directory(engine, object, relative)) asker = base_name(object.path);
  }
  Mentions mentions(lookup, wheel ? wheel->name.view() : Text());
  if (wheel) add_packages_in_use(lookup, mentions);
  if (auto first = std::ranges::find(mentions.found, true, &Mention::is_certain);
      first != mentions.found.end())
    asker = first->package;
  if (!asker && has_package(lookup)) return {{}, {Reason::wheel_not_asked_for}};
  if (mentions.is_incomplete) return {{}, {Reason::wheel_not_asked_for}};

  if (!asker && wheel) add_installed_packages(engine, mentions);
  for (const Mention& mention : mentions.found) {
    if (wheel && allows(mention.range, wheel->version) != Truth::yes) {
      return {{},
              {Reason::outside_range, mention.range, mention.declared_by,
               Version::parse(wheel->version)}};
    }
  }
  return {{.kind = Ground::wheel_asked_for, .package = asker.value_or(String())}, {}};
}

Reason check_declared_floor(const Lookup& lookup, const Copy& copy) {
  Engine& engine = lookup.engine;
  if (lookup.rule.last(Key::package) == nullptr) return {};
  std::optional owner = owner_of(engine, engine.absolute(lookup.request.requester.path));
  if (!owner) return {};
  std::optional wheel = wheel_of(engine, lookup.rule, *copy.file);
  uint32_t major = wheel ? 0 : cuda_major_of(engine, lookup.rule, *copy.file);
  Mentions mentions(lookup,
                    wheel        ? wheel->name
                    : major != 0 ? package_to_install(lookup.rule, major)
                                 : without_major(normalised(lookup.rule.word(Key::package))),
                    !wheel && major == 0);
  mentions.add(*owner, Mentions::Reach::own_lines);
  return first_floor_above(mentions, lookup.release(*copy.file));
}

bool is_bound_to_a_wheel_that_is_too_old(const Lookup& lookup) {
  Engine& engine = lookup.engine;
  if (!lookup.terms.bound_to || !lookup.rule.has_built_in_preference()) return false;
  const MappedFile* theirs = what_loader_ends_with(lookup);
  if (theirs == nullptr) return false;
  const Object& bound = *lookup.terms.bound_to;
  const Release& release = loaded_release(engine, bound);
  const Release& other = lookup.release(*theirs);
  if (is_newer(release, other) || is_same_release(release, other)) return false;
  std::optional wheel = wheel_of(engine, lookup.rule, engine.disk.map(engine.absolute(bound.path)));
  if (!wheel) return false;
  Mentions mentions(lookup, wheel->name);
  add_packages_in_use(lookup, mentions);
  if (mentions.found.empty()) add_installed_packages(engine, mentions);
  return static_cast<bool>(first_floor_above(mentions, release));
}

}  // namespace gpuaudit
