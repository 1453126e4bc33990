#include "cli/doctor/words.h"

#include <cstring>

#include "cli/doctor/symbols.h"
#include "policy/files/trust.h"
#include "policy/words/messages.h"
#include "policy/words/sentence.h"

namespace gpuaudit {
namespace {

String file_text(const LibraryFile& file) { return copy_text(file.release, file.path); }

String seen_text(const Finding& finding) {
  return finding.seen_in.empty() ? String() : SENTENCE(" Seen in {}.", finding.seen_in);
}

String fix_text(const Finding& finding, const Process& process) {
  const Remedy& remedy = finding.remedy;
  if (finding.mended) return "eval \"$(gpuaudit env)\"";
  switch (remedy.kind) {
    case Remedy::none: return {};
    case Remedy::setting: return set_command(process.environment, remedy.assignment);
    case Remedy::variable: return SENTENCE("export {}={}", remedy.name, shell_quoted(remedy.value));
    case Remedy::newer_libstdcxx: return "conda install -c conda-forge libstdcxx-ng";
    case Remedy::check_policy: return "gpuaudit check";
    case Remedy::packages: break;
  }
  Text python = process.launched_as;
  bool is_on_path = python.empty() || find_program("python", process).view() == python;
  String pip = SENTENCE("{} -m pip", is_on_path ? String("python") : shell_quoted(python));
  auto quoted = [](Vector<String> words) {
    for (String& word : words) word = shell_quoted(word);
    return join(words, " ");
  };
  if (remedy.remove.empty()) return SENTENCE("{} install {}", pip, quoted(remedy.install));
  return SENTENCE("{} uninstall -y {} && \\\n{} install --no-deps {}", pip, quoted(remedy.remove),
                  pip, quoted(remedy.install));
}

Wording missing_words(const Finding& finding, const Process& process) {
  const Decision& decision = finding.decision;
  String cause = SENTENCE("{} needs it.", finding.file.path);
  if (decision.outcome == Outcome::refuse) {
    cause += SENTENCE(" {}", warning_text(decision, process.environment));
  } else if (!decision.unaided.empty()) {
    cause += SENTENCE(" ld.so stops at {}, which cannot be loaded.", decision.unaided);
  } else if (decision.warning.kind == Warning::missing) {
    cause += SENTENCE(" {}", instead_text(decision.warning));
  }
  if (!finding.other.path.empty())
    cause += SENTENCE(" It is installed where ld.so does not look: {}.", file_text(finding.other));
  return {
      SENTENCE("{} is not found{}", finding.subject,
               finding.severity == Severity::note ? ", so an optional part is unavailable" : ""),
      cause};
}

Wording symbol_words(const Finding& finding) {
  String more = finding.count > 1
                    ? SENTENCE(", and {} more that are undefined", decimal(finding.count - 1))
                    : String();
  String why = finding.other.path.empty()
                   ? String(
                         "None of its libraries defines it, so it was built against another "
                         "release of one of them.")
                   : SENTENCE("It gets {}, which is too old for it.", file_text(finding.other));
  return {SENTENCE("Undefined symbol: {}", demangled(finding.subject)),
          SENTENCE("{} imports it{}. {}", finding.file.path, more, why)};
}

Wording driver_words(const Finding& finding) {
  if (!finding.seen_in.empty()) {
    return {
        SENTENCE("The wrong {} was loaded", finding.subject),
        SENTENCE("{}: {}.{}", finding.file.path, reason_text(finding.reason), seen_text(finding))};
  }
  String right = finding.other.path.empty()
                     ? String("No copy that fits is in any directory that gpuaudit knows.")
                     : SENTENCE("The right one is {}.", finding.other.path);
  if (finding.kind != Finding::driver_not_found) {
    return {
        SENTENCE("ld.so takes the wrong {}", finding.subject),
        SENTENCE("Through {} it finds {}: {}. {}", route_name(finding.through), finding.file.path,
                 finding.reason ? reason_text(finding.reason)
                                : String("not the driver for this machine"),
                 right)};
  }
  for (const Candidate& copy : finding.decision.candidates) {
    if (!finding.mended) right += SENTENCE(" {}: {}.", copy.path, reason_text(copy.reason));
  }
  return {SENTENCE("ld.so does not find {}", finding.subject), right};
}

Wording library_words(const Finding& finding, const Process& process) {
  Text subject = finding.subject;
  String file = file_text(finding.file), other = file_text(finding.other);
  String lack = SENTENCE("{} needs {}, which {} lacks.", finding.file.path, finding.name, other);
  String takes = SENTENCE("ld.so takes {}{}{}. gpuaudit takes {}.", file,
                          finding.through == Route::none ? "" : ", through ",
                          route_name(finding.through), other);
  String both = SENTENCE("One process gets {} and {}.{}", file, other, seen_text(finding));
  switch (finding.kind) {
    case Finding::missing_library: return missing_words(finding, process);
    case Finding::missing_version:
      return {SENTENCE("{} lacks version {}", subject, finding.name), lack};
    case Finding::undefined_symbol: return symbol_words(finding);
    case Finding::old_libstdcxx: return {"The libstdc++ that Python gets is too old", lack};
    case Finding::shadowed_family:
      return {SENTENCE("{} is shadowed by another copy", subject), takes};
    case Finding::bundle_cannot_reach_gpu:
      return {SENTENCE("The bundled {} cannot reach the GPU on this platform", subject), takes};
    case Finding::system_preferred:
      return {SENTENCE("gpuaudit takes {} from the system", subject), takes};
    case Finding::split_family: return {SENTENCE("{} is split over two installs", subject), both};
    case Finding::two_majors:
      return {
          SENTENCE("Two majors of {} are loaded together", finding.name),
          SENTENCE("{} Install builds for one release, or try everything on the newer one.", both)};
    case Finding::site_overridden:
      return {SENTENCE("gpuaudit overrides this site's {}", subject),
              SENTENCE("{} is on LD_LIBRARY_PATH and may be tuned for the network here; gpuaudit "
                       "takes {}. The command keeps the site's.",
                       file, other)};
    case Finding::unseen_wheel:
      return {"ld.so does not look in the installed wheels",
              SENTENCE("A program that asks for one of their libraries by name does not find it: "
                       "{}.",
                       join(finding.names, ", "))};
    case Finding::overwritten_wheel:
      return {SENTENCE("{} have overwritten each other", join(finding.names, " and ")),
              SENTENCE("Both own {}. The file on disk is {}{}.", file,
                       finding.name.empty() ? "neither's" : "that of ", finding.name)};
    default: return driver_words(finding);
  }
}

Wording title_and_cause(const Finding& finding, const Process& process) {
  Text subject = finding.subject, path = finding.file.path;
  switch (finding.kind) {
    case Finding::driver_too_old:
      return {SENTENCE("The driver is too old for CUDA {}", finding.wanted.text()),
              SENTENCE("Driver {} knows CUDA up to {}, and {} is for {}. {}", finding.name,
                       finding.found.text(), path, finding.wanted.text(),
                       finding.mended
                           ? SENTENCE("The forward-compatibility driver {} can run it.",
                                      finding.other.path)
                           : SENTENCE("Have the driver upgraded, or install the packages' builds "
                                      "for CUDA {}.",
                                      finding.found.first(1).text()))};
    case Finding::driver_not_in_ldconfig:
      return {"ldconfig does not lead to the driver",
              SENTENCE("Triton (\"libcuda.so cannot found!\"), find_library and -lcuda need "
                       "`ldconfig -p` to list {}, with a libcuda.so beside it.",
                       path)};
    case Finding::no_gpu:
      return {"This machine has no GPU, which is normal for a login node or an image build."};
    case Finding::old_loader:
      return {"This glibc slows programs down under any audit module",
              SENTENCE("{} is from before 2.35, and then sends each call between libraries through "
                       "its profiler. gpuaudit cures that where it is the only module in "
                       "LD_AUDIT.{}",
                       path,
                       finding.severity == Severity::note
                           ? ""
                           : " Here it is not; LD_BIND_NOW cures the programs whose symbols all "
                             "resolve.")};
    case Finding::damaged_file:
      return {SENTENCE("{} is damaged: {}", subject, reason_text(finding.reason)),
              "Reinstall the package that it belongs to. A full disk or an interrupted install "
              "leaves such files."};
    case Finding::unreadable:
      return {SENTENCE("{} was not looked at: {}", subject,
                       finding.reason ? reason_text(finding.reason) : "it cannot be listed")};
    case Finding::replaced_file:
      return {
          SENTENCE("{} has been replaced or removed since {} loaded it", subject, finding.seen_in),
          "Restart the process."};
    case Finding::command_failed:
      return {finding.signal != 0
                  ? SENTENCE("The command was killed by a signal: {}", strsignal(finding.signal))
                  : SENTENCE("The command exited with status {}", decimal(finding.count)),
              "If a library was missing or a symbol undefined, `gpuaudit doctor` can find that "
              "without running anything."};
    case Finding::untrusted_place:
      return {
          SENTENCE("{} is skipped, because {}", subject, why_skipped(finding.skipped)),
          "gpuaudit only guessed this place, and somebody else could have written it. To use it "
          "all the same, name it in GPUAUDIT_POLICY, in `prefer` or in PYTHONPATH."};
    case Finding::nothing_loaded: return {"The command loaded no GPU library."};
    case Finding::no_python_on_path:
      return {"There is no python on PATH, so only the machine was looked at."};
    case Finding::bad_policy:
    case Finding::no_interpreter:
    case Finding::no_process: return {subject};
    default: return library_words(finding, process);
  }
}

}  // namespace

Text id_of(const Finding& finding) {
  switch (finding.kind) {
    case Finding::missing_library: return "missing-library";
    case Finding::missing_version: return "missing-version";
    case Finding::undefined_symbol: return "undefined-symbol";
    case Finding::old_libstdcxx: return "old-libstdcxx";
    case Finding::shadowed_family:
    case Finding::bundle_cannot_reach_gpu: return "shadowed-family";
    case Finding::system_preferred: return "system-preferred";
    case Finding::split_family: return "split-family";
    case Finding::two_majors: return "two-rocm-majors";
    case Finding::site_overridden: return "site-library-overridden";
    case Finding::unseen_wheel: return "unseen-wheel";
    case Finding::overwritten_wheel: return "overwritten-wheel";
    case Finding::driver_not_found: return "driver-not-found";
    case Finding::stub_driver: return "stub-driver";
    case Finding::damaged_driver: return "damaged-driver";
    case Finding::mismatched_driver: return "mismatched-driver";
    case Finding::driver_too_old: return "driver-too-old";
    case Finding::driver_not_in_ldconfig: return "driver-not-in-ldconfig";
    case Finding::no_gpu: return "no-gpu";
    case Finding::old_loader: return "old-loader";
    case Finding::damaged_file: return "damaged-file";
    case Finding::unreadable: return "unreadable";
    case Finding::replaced_file: return "replaced-file";
    case Finding::untrusted_place: return "untrusted-place";
    case Finding::command_failed: return "command-failed";
    case Finding::nothing_loaded: return "nothing-loaded";
    case Finding::no_python_on_path:
    case Finding::no_interpreter: return "no-interpreter";
    case Finding::bad_policy: return "bad-policy";
    case Finding::no_process: return "no-process";
  }
  return {};
}

Text severity_name(Severity severity) {
  return std::array{"problem", "warning", "note"}.at(static_cast<size_t>(severity));
}

Wording words_for(const Finding& finding, const Process& process) {
  Wording words = title_and_cause(finding, process);
  words.fix = fix_text(finding, process);
  return words;
}

}  // namespace gpuaudit
