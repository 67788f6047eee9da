#include "injection/frameworks/python_thread.h"

#include <array>
#include <thread>
#include <utility>

#include "injection/frameworks/python_api.h"
#include "injection/host/guarded_read.h"
#include "injection/host/threads.h"

namespace ctrace::injection {
namespace {

thread_local bool is_collecting = false;

// The garbage collector links the objects that it tracks through the two words before each, and a type takes
// its object out of that list before it frees it.
bool is_tracked(const char* object) {
  struct Head {
    const char* next;
    uintptr_t previous;  // with two flags
    uint64_t references;
  };
  const char* links = object - (2 * sizeof(void*));
  const std::optional<Head> own = read_guarded(reinterpret_cast<const Head*>(links));
  if (!own || own->references == 0) return false;
  const auto* back =
      reinterpret_cast<const uintptr_t*>(pointer_at(reinterpret_cast<const char*>(&own->next), 0));
  return back != nullptr && read_guarded(back + 1).value_or(0) / 4 == reinterpret_cast<uintptr_t>(links) / 4;
}

}  // namespace

PythonThread::PythonThread(const PythonLayout& python, Recorder& recorder, Client client)
    : python_(python), recorder_(recorder), client_(std::move(client)), api_(std::make_unique<PythonApi>()) {}

PythonThread::~PythonThread() = default;

void PythonThread::start() {
  start_thread("cupti-trace-py", [this] { run(); });
}

void PythonThread::ask(std::string question) {
  const std::scoped_lock lock(mutex_);
  if (is_finished_) return;
  questions_.push_back(std::move(question));
  if (questions_.size() == 1) changed_.notify_all();
}

bool PythonThread::enter_python() {
  const std::scoped_lock lock(mutex_);
  is_finished_ |= !python_.is_running();
  return is_in_python_ = !is_finished_;
}

void PythonThread::leave_python() {
  const std::scoped_lock lock(mutex_);
  is_in_python_ = false;
  changed_.notify_all();
}

// Python ends a thread that asks for its lock during shutdown, by unwinding it. So nothing here is noexcept,
// and no destructor calls Python.
void PythonThread::run() {
  constexpr std::chrono::milliseconds kBetweenBatches{20};  // each takes the lock from the program
  bool is_loaded = false;
  while (true) {
    const std::string script = is_loaded ? "" : client_.script();
    if (is_loaded || !script.empty()) {
      if (!enter_python()) return;
      const int state = api_->take_lock.call();
      if (!std::exchange(is_loaded, true)) load(script);
      answer_questions();
      api_->release_lock.call(state);
      leave_python();
    }
    std::this_thread::sleep_for(kBetweenBatches);
    std::unique_lock lock(mutex_);
    if (!is_loaded) questions_.clear();
    changed_.wait(lock, [&] { return !questions_.empty(); });
  }
}

void PythonThread::load(const std::string& script) {
  constexpr int kWholeFile = 257;  // Py_file_input
  static PythonThread* only = nullptr;
  only = this;
  static std::array<PythonApi::Method<>, 5> methods = {
      {{.name = "live_object", .function = [](Object, Object address) { return only->live_object(address); }},
       {.name = "warn", .function = [](Object, Object text) { return only->warn(text); }},
       {.name = "finish", .function = [](Object, Object unused) { return only->finish(unused); }},
       {.name = "want_graphs", .function = [](Object, Object text) { return only->want_graphs(text); }},
       {.name = "note_collection",
        .function = [](Object, Object arguments) { return only->note_collection(arguments); },
        .flags = PythonApi::kTuple}}};
  const PythonApi& api = *api_;
  const auto function = [&](size_t at) { return api.new_function.call(&methods.at(at), nullptr, nullptr); };
  // Never released: its functions stay in use.
  Object globals = api.build.call("{sssO}", "__name__", "cupti_trace", "__builtins__", api.builtins.call());
  Object code = api.compile.call(script.c_str(), "<cupti-trace>", kWholeFile);
  Object start = globals != nullptr && code != nullptr && api.evaluate.call(code, globals, globals) != nullptr
                     ? api.get_item.call(globals, "start")
                     : nullptr;
  if (start != nullptr)
    answer_ = api.call.call(start, "NNNNN", function(0), function(1), function(2), function(3), function(4));
  api.clear_error.call();
  if (answer_ == nullptr)
    recorder_.warn(
        "module names and the source lines of torch.compile kernels are not recorded: cupti-trace's Python "
        "code failed to start");
}

void PythonThread::answer_questions() {
  std::vector<std::string> questions;
  {
    const std::scoped_lock lock(mutex_);
    questions.swap(questions_);
  }
  if (answer_ == nullptr) return;
  const PythonApi& api = *api_;
  for (const std::string& question : questions) {
    Object answer = api.call.call(answer_, "N",
                                  api.new_bytes.call(question.data(), static_cast<ssize_t>(question.size())));
    if (const std::string_view text = api.bytes_of(answer); !text.empty())
      without_exceptions([&] { client_.take(text); });
    api.release.call(answer);
  }
}

PythonThread::Object PythonThread::live_object(Object address) {
  auto* object = static_cast<char*>(api_->read_address.call(address));
  api_->clear_error.call();
  return object != nullptr && is_tracked(object) ? api_->build.call("O", object) : api_->build.call("");
}

PythonThread::Object PythonThread::warn(Object text) {
  run_safely([&] { recorder_.warn(std::string(api_->bytes_of(text))); });
  return api_->build.call("");
}

PythonThread::Object PythonThread::want_graphs(Object text) {
  run_safely([&] { client_.want_graphs(api_->bytes_of(text)); });
  return api_->build.call("");
}

PythonThread::Object PythonThread::note_collection(Object arguments) {
  Object phase = api_->tuple_item.call(arguments, 0);
  is_collecting = phase != nullptr && api_->compare_text.call(phase, "start") == 0;
  api_->clear_error.call();
  return api_->build.call("");
}

bool PythonThread::is_collecting_garbage() { return is_collecting; }

PythonThread::Object PythonThread::finish(Object /*unused*/) {
  run_safely([&] {
    void* own = api_->save_thread.call();
    {
      std::unique_lock lock(mutex_);
      is_finished_ = true;
      changed_.wait_for(lock, std::chrono::seconds(2), [&] { return !is_in_python_; });
    }
    api_->restore_thread.call(own);
    answer_questions();
  });
  return api_->build.call("");
}

}  // namespace ctrace::injection
