/* Paths and hosts. test_stats_h5py.py checks what is in the file. */
#include "tests/testing.h"
#include "waveforms/stats.h"

#include <errno.h>
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    char folder[32];
    uint64_t hits;
    uint64_t changed_in;
    const uint64_t *instance;
    hd_counter_group group;
    hd_stats_run run;
    hd_error error;
} fixture;

static int enter_new_folder(void **state)
{
    static const hd_counter hits = {"hits", "access", "Found"};
    fixture *f = *state = malloc(sizeof *f);
    if (!f)
        return -1;
    *f = (fixture){.folder = "/tmp/heddle-stats-XXXXXX",
                   .instance = &f->hits,
                   .group = {"l2", &hits, 1, 1, &f->instance, &f->hits, &f->changed_in},
                   .run = {"1", "toy", "timing", "", &f->group, 1}};
    return mkdtemp(f->folder) ? chdir(f->folder) : -1;
}

/* Fails if a test left a process behind, or a file that it did not ask for. */
static int remove_folder(void **state)
{
    fixture *f = *state;
    remove("run.h5");
    remove("other");
    bool clean = rmdir(f->folder) == 0 && waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD;
    free(f);
    return clean ? 0 : -1;
}

static hd_stats *open_stats(fixture *f, const char *path)
{
    hd_stats *stats = hd_stats_open(path, &f->run, &f->error);
    assert_ok(stats, f->error);
    return stats;
}

static void close_with_hits(fixture *f, hd_stats *stats, uint64_t hits)
{
    f->hits = hits;
    f->changed_in++;
    assert_ok(hd_stats_sample(stats, 1000, &f->error), f->error);
    assert_ok(hd_stats_close(stats, "finished", &f->error), f->error);
}

static uint64_t read_hits(const char *path)
{
    uint64_t hits = 0;
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t dataset = H5Dopen2(file, "samples/l2/hits", H5P_DEFAULT);
    assert_true(H5Dread(dataset, H5T_NATIVE_UINT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, &hits) >= 0);
    H5Dclose(dataset);
    H5Fclose(file);
    return hits;
}

static void assert_refused(fixture *f, const char *path, const char *cause)
{
    assert_null(hd_stats_open(path, &f->run, &f->error));
    assert_int_equal(f->error.status, HD_ERROR_IO);
    assert_contains(f->error.message, path);
    assert_contains(f->error.message, cause);
}

static void the_largest_increment_is_kept(void **state)
{
    close_with_hits(*state, open_stats(*state, "run.h5"), UINT64_MAX);
    assert_int_equal(read_hits("run.h5"), UINT64_MAX);
}

static void a_bad_path_is_refused_before_the_run(void **state)
{
    assert_refused(*state, "missing/run.h5", "No such file or directory");
    assert_refused(*state, "", "No such file or directory");
    assert_refused(*state, ".", "not a regular file");
    assert_int_equal(mkfifo("other", 0600), 0);
    assert_refused(*state, "other", "not a regular file");
}

static void a_full_disk_spares_the_earlier_file(void **state)
{
    close_with_hits(*state, open_stats(*state, "run.h5"), 7);
    struct rlimit usual;
    getrlimit(RLIMIT_FSIZE, &usual);
    fixture *f = *state;
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, usual.rlim_max});
    hd_stats *stats = hd_stats_open("run.h5", &f->run, &f->error);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_null(stats);
    assert_contains(f->error.message, "File too large; make room");
    assert_int_equal(read_hits("run.h5"), 7);
}

static void replacing_a_file_follows_its_link_and_keeps_its_mode(void **state)
{
    close_with_hits(*state, open_stats(*state, "run.h5"), 1);
    assert_int_equal(chmod("run.h5", 0640), 0);
    assert_int_equal(symlink("run.h5", "other"), 0);
    close_with_hits(*state, open_stats(*state, "other"), 2);
    assert_int_equal(read_hits("run.h5"), 2);
    struct stat file;
    assert_int_equal(stat("run.h5", &file), 0);
    assert_int_equal(file.st_mode & ACCESSPERMS, 0640);
}

static void the_host_may_change_folder_and_shut_its_own_hdf5_down(void **state)
{
    fixture *f = *state;
    hid_t own = H5Fcreate("other", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hd_stats *stats = open_stats(f, "run.h5");
    assert_int_equal(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL), 1);
    H5Fclose(own);
    H5close();
    assert_int_equal(chdir("/"), 0);
    close_with_hits(f, stats, 3);
    assert_int_equal(chdir(f->folder), 0);
    assert_int_equal(read_hits("run.h5"), 3);
}

static void two_streams_close_in_either_order(void **state)
{
    hd_stats *first = open_stats(*state, "run.h5"), *second = open_stats(*state, "other");
    close_with_hits(*state, first, 4);
    close_with_hits(*state, second, 5);
    assert_int_equal(read_hits("run.h5"), 4);
    assert_int_equal(read_hits("other"), 5);
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, enter_new_folder, remove_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(the_largest_increment_is_kept),
        IN_FOLDER(a_bad_path_is_refused_before_the_run),
        IN_FOLDER(a_full_disk_spares_the_earlier_file),
        IN_FOLDER(replacing_a_file_follows_its_link_and_keeps_its_mode),
        IN_FOLDER(the_host_may_change_folder_and_shut_its_own_hdf5_down),
        IN_FOLDER(two_streams_close_in_either_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
