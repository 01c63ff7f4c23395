// Package mpitest starts MPI jobs for tests, on this machine alone.
//
// OXICUDA_TEST_MPI says with what: "tools" for each library that `make tools` installs, or
// "system" for the mpiexec on PATH. Without it those tests skip, since they take some seconds.
package mpitest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Launcher is an mpiexec, and the library that goes with it.
type Launcher struct {
	Name    string // mpich, mpi-abi, openmpi, openmpi-old or system
	program string
	library string
	hydra   bool
}

// Each runs a subtest for every launcher. Path is testenv.Path, which only test files may import.
func Each(t *testing.T, path func(t testing.TB, tool, pattern string) string, test func(*testing.T, Launcher)) {
	t.Helper()
	switch os.Getenv("OXICUDA_TEST_MPI") {
	case "tools":
		for _, l := range []struct{ name, launcher, tool, library string }{
			{"mpich", "mpich", "mpich", "libmpi.so.12"},
			{"mpi-abi", "mpich", "mpich", "libmpi_abi.so.1"},
			{"openmpi", "openmpi-old", "openmpi", "libmpi.so.40"}, // version 5's own launcher refuses loopback if there is another interface
			{"openmpi-old", "openmpi-old", "openmpi-old", "libmpi.so.40"},
		} {
			t.Run(l.name, func(t *testing.T) {
				test(t, Launcher{l.name, path(t, l.launcher, "bin/mpiexec"), path(t, l.tool, filepath.Join("lib", l.library)), l.tool == "mpich"})
			})
		}
	case "system":
		version, err := exec.Command("mpiexec", "--version").CombinedOutput()
		if err != nil {
			t.Fatalf("mpiexec: %v\n%s", err, version)
		}
		t.Run("system", func(t *testing.T) {
			test(t, Launcher{Name: "system", program: "mpiexec", hydra: strings.Contains(string(version), "HYDRA")})
		})
	default:
		t.Skip("run scripts/test-devices.sh mpi, or set OXICUDA_TEST_MPI=system")
	}
}

// Command returns the job that runs a program on that many ranks, which get its Env. They use
// shared memory and the loopback interface only. It is stopped after two minutes, or with the test.
func (l Launcher) Command(t *testing.T, ranks int, program string, args ...string) *exec.Cmd {
	n := strconv.Itoa(ranks)
	flags := []string{"--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", n, program}
	if l.hydra {
		flags = []string{"-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo", "-n", n, program}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, l.program, append(flags, args...)...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // which it passes on to the ranks
	cmd.WaitDelay = 5 * time.Second
	cmd.Env = append(os.Environ(),
		"MPIR_CVAR_CH4_NETMOD=ucx", "UCX_TLS=self,sm", "FI_PROVIDER=shm", "NCCL_SOCKET_IFNAME=lo", "NCCL_NET=Socket",
		"OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_coll=^ucc,hcoll", "OMPI_MCA_osc=^ucx",
		"OMPI_MCA_oob_tcp_if_include=lo", "PRTE_MCA_prte_if_include=lo",
		"OMPI_MCA_plm_rsh_agent=false", "PRTE_MCA_plm_ssh_agent=false", // it needs no ssh, but would look for one
	)
	if l.library != "" {
		cmd.Env = append(cmd.Env, "OXICUDA_LIBMPI="+l.library)
	}
	return cmd
}

// LeaveNoTrace is for a rank whose job is to fail, once all have joined. It removes the
// names of the shared memory that it has mapped, which MPICH does only as it finalises.
func LeaveNoTrace() {
	mapped, _ := os.ReadFile("/proc/self/maps")
	for _, path := range regexp.MustCompile(`/dev/shm/mpich_\w+`).FindAll(mapped, -1) {
		_ = os.Remove(string(path)) // another rank may have been first
	}
}
