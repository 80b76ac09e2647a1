/* The guest's end of a run. `init` uses it in three ways:
 *
 *   agent receive    copies the host's next message to stdout
 *   agent send       makes stdin a message to the host
 *   agent run JOB    runs a program, plays the PMU's other users meanwhile, and prints the wait status
 *
 * A message is pieces, each after its length, up to an empty one. JOB holds words that end in NUL: the
 * user id, the directory, the variables, "--", and the command. */
#include "calls.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <grp.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { MOST_CPUS = 8, MOST_EVENTS = 32, MOST_WORDS = 4096 };

static char buffer[1 << 20];

static void must(int succeeded, const char *what) {
    if (succeeded) return;
    fprintf(stderr, "agent: %s: %s\n", what, strerror(errno));
    exit(1);
}

static void receive(void) {
    for (uint64_t left = 0, piece;; left -= piece) {
        if (!left) call(CALL_RECEIVE, (uintptr_t)&left, sizeof left, "a length");
        if (!left) return;
        piece = left < sizeof buffer ? left : sizeof buffer;
        for (size_t at = 0; at < piece; at += 1024) buffer[at] = 0;
        buffer[piece - 1] = 0;
        call(CALL_RECEIVE, (uintptr_t)buffer, piece, "a piece");
        must(write(1, buffer, piece) == (ssize_t)piece, "write");
    }
}

static void send_stdin(void) {
    for (int64_t piece = 1; piece;) {
        must((piece = read(0, buffer, sizeof buffer)) >= 0, "read");
        call(CALL_SEND, (uintptr_t)&piece, sizeof piece, "a length");
        call(CALL_SEND, (uintptr_t)buffer, piece, "a piece");
    }
}

static void write_files(const char *pattern, const char *text) {
    glob_t found;
    must(!glob(pattern, 0, NULL, &found), pattern);
    for (char **path = found.gl_pathv; *path; path++) {
        int fd = open(*path, O_WRONLY);
        must(write(fd, text, strlen(text)) > 0, *path);
        close(fd);
    }
    globfree(&found);
}

/* Makes another user count branches this many times on each CPU. */
static void occupy(int pinned, int wanted) {
    static int events[2][MOST_EVENTS][MOST_CPUS], count[2];
    struct perf_event_attr attr = {.size = sizeof attr, .config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS, .pinned = pinned};
    int cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
    must(wanted >= 0 && wanted <= MOST_EVENTS && cpus <= MOST_CPUS, "too many events");
    while (count[pinned] != wanted) {
        int adds = count[pinned] < wanted, *fds = events[pinned][adds ? count[pinned]++ : --count[pinned]];
        for (int cpu = 0; cpu < cpus; cpu++) {
            if (adds)
                must((fds[cpu] = syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC)) >= 0, "open");
            else
                close(fds[cpu]);
        }
    }
}

/* Takes "name=value". */
static void set_option(const char *text) {
    static const char *const files[][2] = {
        {"watchdog=", "/proc/sys/kernel/nmi_watchdog"},
        {"paranoid=", "/proc/sys/kernel/perf_event_paranoid"},
        {"rdpmc=", "/sys/bus/event_source/devices/cpu*/rdpmc"},
        {"mux_ms=", "/sys/bus/event_source/devices/cpu*/perf_event_mux_interval_ms"},
    };
    call_with_text(CALL_SET, text);
    const char *value = strchr(text, '=') + 1;
    size_t length = value - text;
    if (!strncmp(text, "held=", length)) occupy(1, atoi(value));
    if (!strncmp(text, "monitor=", length)) occupy(0, atoi(value));
    for (size_t i = 0; i < sizeof files / sizeof *files; i++)
        if (!strncmp(text, files[i][0], length)) write_files(files[i][1], value);
}

static void set_options(char **variables) {
    call(CALL_RESET, 0, 0, "a reset");
    const char *defaults[] = {"watchdog=0", "paranoid=-1", "rdpmc=1", "mux_ms=4", NULL};
    for (const char **option = defaults; *option; option++) set_option(*option);
    write_files("/proc/sys/kernel/perf_event_max_sample_rate", "100000");
    for (; *variables; variables++) {
        if (strncmp(*variables, "PMU_MODEL_", 10)) continue;
        char *option = strdup(*variables + 10);
        for (char *letter = option; *letter != '='; letter++) *letter = (char)tolower(*letter);
        set_option(option);
        free(option);
    }
}

static void become(uid_t user, const char *directory, char **variables, char **command) {
    cpu_set_t all;
    memset(&all, 0xff, sizeof all);
    must(!sched_setaffinity(0, sizeof all, &all), "affinity");
    must(dup2(open("/job/stdout", O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666), 1) == 1, "stdout");
    must(!chdir(directory) && !setgroups(0, NULL) && !setgid(user) && !setuid(user), directory);
    environ = variables;
    execvp(command[0], command);
    must(0, command[0]);
}

static void serve_until_exit(int listener, pid_t child) {
    struct pollfd awaited[] = {{(int)syscall(SYS_pidfd_open, child, 0), POLLIN, 0}, {listener, POLLIN, 0}};
    while (poll(awaited, 2, -1) > 0 && !awaited[0].revents) {
        char text[64] = "";
        int caller = accept(listener, NULL, NULL);
        must(read(caller, text, sizeof text - 1) > 0, "request");
        set_option(text);
        must(write(caller, "", 1) == 1, "answer");
        close(caller);
    }
}

static void run(const char *job) {
    static char *words[MOST_WORDS];
    ssize_t length = read(open(job, O_RDONLY | O_CLOEXEC), buffer, sizeof buffer);
    int count = 0, status;
    for (char *word = buffer; word < buffer + length && count < MOST_WORDS - 1; word += strlen(word) + 1)
        words[count++] = word;
    char **variables = words + 2, **command = variables;
    while (strcmp(*command, "--")) command++;
    *command++ = NULL;

    set_options(variables);
    int listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    must(!bind(listener, (const struct sockaddr *)&AGENT, sizeof AGENT) && !listen(listener, 8), "socket");
    pid_t child = fork();
    if (!child) become((uid_t)atoi(words[0]), words[1], variables, command);
    serve_until_exit(listener, child);
    must(waitpid(child, &status, 0) == child, "wait");
    call(CALL_RESET, 0, 0, "a reset");
    printf("%d", status);
}

int main(int argc, char **argv) {
    if (argc == 3 && !strcmp(argv[1], "run"))
        run(argv[2]);
    else if (argc == 2 && !strcmp(argv[1], "receive"))
        receive();
    else if (argc == 2 && !strcmp(argv[1], "send"))
        send_stdin();
    else
        refuse("that command");
    return 0;
}
