//go:build lab

package openstack

import (
	"os"
	"testing"
)

func labCloud(t *testing.T, admin bool) *testCloud {
	t.Helper()
	if os.Getenv("LAB") == "" {
		t.Fatal(`there is no lab; run test/lab/lab up, then eval "$(test/lab/lab env)"`)
	}
	cloud := openTestCloud(t, "", "lab", "lab-heat", admin)
	cloud.shared = true
	return cloud
}

func TestConformanceOnLab(t *testing.T) {
	for _, each := range conformanceCases() {
		t.Run(each.name, func(t *testing.T) {
			t.Parallel()
			each.run(t, labCloud(t, each.admin))
		})
	}
}

func TestRecoveryOnLab(t *testing.T) { everyMark.run(t, labCloud(t, false)) }

func TestQuotasOnLab(t *testing.T) {
	testQuotas(t, labCloud(t, true), openTestCloud(t, "", "lab-heat", "lab", false))
}

func TestDataIsSafeOnLab(t *testing.T) {
	for name, play := range dataCases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play(newConformance(t, labCloud(t, false)))
		})
	}
}
