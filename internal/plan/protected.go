package plan

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sluice-run/sluice/internal/branch"
	"github.com/sluice-run/sluice/internal/model/application"
)

// protectedKinds are the kinds whose deletion needs consent, as globs of KIND.GROUP. docs/ownership.md names the operators.
func protectedKinds() application.Globs {
	return strings.Fields(`
		Namespace. PersistentVolume. PersistentVolumeClaim. Secret. StatefulSet.apps CustomResourceDefinition.apiextensions.k8s.io

		VolumeSnapshot.snapshot.storage.k8s.io VolumeSnapshotContent.snapshot.storage.k8s.io
		SealedSecret.bitnami.com StatefulSet.apps.kruise.io Project.project.openshift.io

		Cluster.postgresql.cnpg.io Database.postgresql.cnpg.io postgresql.acid.zalan.do PostgresCluster.postgres-operator.crunchydata.com
		SGCluster.stackgres.io SGShardedCluster.stackgres.io PerconaPGCluster.*.percona.com PerconaXtraDBCluster.pxc.percona.com
		PerconaServerMongoDB.psmdb.percona.com PerconaServerMySQL.ps.percona.com InnoDBCluster.mysql.oracle.com
		MySQLCluster.moco.cybozu.com MysqlCluster.mysql.presslabs.org Backup.postgresql.cnpg.io Backup.velero.io
		MariaDB.k8s.mariadb.com Database.k8s.mariadb.com VitessCluster.planetscale.com TidbCluster.pingcap.com CrdbCluster.crdb.cockroachlabs.com
		MongoDBCommunity.mongodbcommunity.mongodb.com MongoDB.mongodb.com AtlasDeployment.atlas.mongodb.com CouchbaseCluster.couchbase.com CouchbaseBucket.couchbase.com
		CassandraDatacenter.cassandra.datastax.com K8ssandraCluster.k8ssandra.io ScyllaCluster.scylla.scylladb.com
		ClickHouseInstallation.clickhouse.altinity.com Cluster.apps.kubeblocks.io *.kubedb.com EtcdCluster.*
		Redis*.redis.redis.opstreelabs.in RedisFailover.databases.spotahome.com RedisEnterprise*.app.redislabs.com Dragonfly.dragonflydb.io
		Elasticsearch.elasticsearch.k8s.elastic.co OpenSearchCluster.opensearch.* SolrCloud.solr.apache.org

		Kafka.kafka.strimzi.io KafkaNodePool.kafka.strimzi.io KafkaTopic.kafka.strimzi.io Kafka.platform.confluent.io KafkaTopic.platform.confluent.io
		Redpanda.cluster.redpanda.com Topic.cluster.redpanda.com RabbitmqCluster.rabbitmq.com Queue.rabbitmq.com Vhost.rabbitmq.com
		Stream.jetstream.nats.io ZookeeperCluster.zookeeper.*

		Prometheus.monitoring.coreos.com VMCluster.operator.victoriametrics.com VMSingle.operator.victoriametrics.com LokiStack.loki.grafana.com
		Vault.vault.banzaicloud.com

		CephCluster.ceph.rook.io CephBlockPool.ceph.rook.io CephFilesystem.ceph.rook.io CephObjectStore.ceph.rook.io StorageCluster.*
		Volume.longhorn.io Tenant.minio.min.io ObjectBucketClaim.objectbucket.io VirtualMachine.kubevirt.io DataVolume.cdi.kubevirt.io

		Cluster.cluster.x-k8s.io ClusterDeployment.hive.openshift.io HostedCluster.hypershift.openshift.io Cluster.provisioning.cattle.io Shoot.core.gardener.cloud

		Bucket.*.upbound.io Table.dynamodb.*.upbound.io Instance.rds.*.upbound.io Cluster.*.upbound.io Database*.*.upbound.io Key.kms.*.upbound.io
		EBSVolume.*.upbound.io FlexibleServer.*.upbound.io Account.storage.*.upbound.io Bucket.*.crossplane.io RDSInstance.*.crossplane.io Database.*.crossplane.io
		Bucket.s3.services.k8s.aws DBInstance.*.services.k8s.aws DBCluster.*.services.k8s.aws Table.dynamodb.services.k8s.aws
		SQLInstance.sql.cnrm.cloud.google.com SQLDatabase.sql.cnrm.cloud.google.com StorageBucket.storage.cnrm.cloud.google.com
		BigQueryDataset.bigquery.cnrm.cloud.google.com Spanner*.spanner.cnrm.cloud.google.com ContainerCluster.container.cnrm.cloud.google.com
		ResourceGroup.resources.azure.com StorageAccount.storage.azure.com FlexibleServer.*.azure.com
	`)
}

// protection knows which kinds are protected. It remembers each answer, as the table is long.
type protection struct {
	kinds   application.Globs
	answers map[string]bool
}

// newProtection adds the user's kinds to the table. One that names no group matches in every group.
func newProtection(more []string) protection {
	kinds := protectedKinds()
	for _, kind := range more {
		if !strings.Contains(kind, ".") {
			kind += ".*"
		}
		kinds = append(kinds, kind)
	}
	return protection{kinds, map[string]bool{}}
}

func (p protection) covers(key branch.ObjectKey) bool {
	name := key.Kind + "." + key.Group
	return once(p.answers, name, func() bool { return p.kinds.Match(name) })
}

// hashSuffix matches what Kustomize adds to a generated name, and the digests that charts add.
var hashSuffix = regexp.MustCompile(`^(.+-)([2456789bcdfghkmt]{10}|[0-9a-f]{8,64})$`)

// hasNewHash reports whether a ConfigMap or Secret has only been given another hash suffix. No other kind is made anew from its manifest.
func hasNewHash(old branch.ObjectKey, applied []appliedObject) bool {
	before := hashSuffix.FindStringSubmatch(old.Name)
	if before == nil || old.Kind != "ConfigMap" && !strings.HasSuffix(old.Kind, "Secret") {
		return false
	}
	return slices.ContainsFunc(applied, func(o appliedObject) bool {
		if o.key.Kind != old.Kind || o.key.Namespace != old.Namespace || len(o.key.Name) != len(old.Name) || !strings.HasPrefix(o.key.Name, before[1]) {
			return false
		}
		after := hashSuffix.FindStringSubmatch(o.key.Name)
		// Two suffixes with no letter are more likely dates or serial numbers.
		return after != nil && after[1] == before[1] && strings.Trim(before[2]+after[2], "0123456789") != ""
	})
}
