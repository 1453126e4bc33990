// Walks a rule's sources in order until a copy is fit and there is a ground to take it. It keeps
// the reason why each other lost.
#pragma once

#include "policy/decide/ground.h"

namespace gpuaudit {

class Choice {
 public:
  struct Verdict {
    Copy copy;
    Standing standing;
    Reason reason;
  };

  explicit Choice(const Lookup& lookup);
  ~Choice();

  void by_preference();
  // For a family that is bound. Returns a copy that only another release has, if that is the case.
  std::optional<Copy> by_family();
  // Adds a verdict for each copy that the choice did not have to look at.
  void list_the_rest();
  void record(const Copy& copy, Standing standing, const Reason& reason);

  std::optional<Copy> winner;
  Ground ground;
  Vector<Verdict> verdicts;
  // Set when `loader` was reached, and only ld.so knows what that is.
  bool left_to_loader = false;

 private:
  bool consider(const Lookup& lookup, const Copy& copy, bool is_users);
  bool consider(const Copy& copy) { return consider(lookup_, copy, false); }
  bool consider_upgrade(const Preference& next, bool is_users);
  bool consider_newest(bool is_users);
  bool consider_loaded();
  Vector<Copy> newest_first(Source source);
  Verdict* verdict_on(const Copy& copy);
  Reason why_passed_over(const Copy& copy) const;
  bool has_source(Source source) const;

  const Lookup& lookup_;
  Vector<Preference> preferences_;
  Burden burden_{lookup_};
};

}  // namespace gpuaudit
