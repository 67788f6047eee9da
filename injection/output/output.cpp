#include "injection/output/output.h"

#include "injection/output/destination.h"
#include "injection/output/finisher.h"
#include "options/output_name.h"

namespace ctrace::injection {

void Output::open(std::string_view file_ending) {
  record::Process process = describe_process(options);
  const std::filesystem::path file = choose_file(options, process, file_ending);
  recorder.open(file, options.max_size);
  if (!options.arguments) process.command = {program_name(process.command)};
  recorder.write(process);
  folder_ = file.parent_path();
  command_ = find_command();
}

void Output::close() {
  metrics.write(/*is_running=*/false);
  if (recorder.close() && options.finish) finish_if_last(command_, folder_, options.export_format);
}

}  // namespace ctrace::injection
