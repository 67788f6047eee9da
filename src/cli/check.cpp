#include <unistd.h>

#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/console.h"
#include "cli/loading.h"
#include "report/findings.h"

namespace ctrace::cli {

int check(const CheckRequest& request) {
  const std::vector<Silencer> silencers(request.ignore.begin(), request.ignore.end());
  Recordings& recordings = open_recordings(request.recordings, request.user_code, request.memory);
  TraceDiagnosis found;
  read_into(recordings, &found, nullptr);
  say_unmatched(request.user_code, {&recordings});
  const Diagnosis diagnosis = std::move(found).conclude(silencers);
  print(request.format == "json" ? to_text(diagnosis_json(diagnosis)) + "\n"
                                 : diagnosis_text(diagnosis, wants_colour(STDOUT_FILENO)));
  const size_t failing =
      request.fail_on == "warning" ? diagnosis.findings.size() : diagnosis.count(Severity::kError);
  if (request.fail_on != "never" && failing != 0) return kDetected;
  return diagnosis.obstacles.empty() ? 0 : kBadInput;
}

}  // namespace ctrace::cli
