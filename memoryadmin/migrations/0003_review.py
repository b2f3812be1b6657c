import django.contrib.postgres.fields
import django.contrib.postgres.indexes
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("memoryadmin", "0002_guards"),
    ]

    operations = [
        migrations.CreateModel(
            name="CaptureState",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("since", models.DateTimeField()),
                ("missed", models.BigIntegerField(default=0)),
                ("missed_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="EmbeddingCheck",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("repair", models.JSONField(default=list)),
                ("started_by", models.TextField()),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                ("total", models.BigIntegerField()),
                ("position", models.BigIntegerField(default=0)),
                ("examples", models.JSONField(default=dict)),
                ("counts", models.JSONField(default=dict)),
                ("error", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("person", models.TextField()),
                (
                    "candidates",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("prefix", models.TextField()),
                ("key", models.TextField()),
                ("token", models.TextField(unique=True)),
                ("origin", models.TextField(choices=[("memory", "Memory"), ("person", "Person"), ("flag", "Flag")])),
                ("rule", models.TextField()),
                ("reason", models.TextField()),
                ("severity", models.SmallIntegerField()),
                ("kind", models.TextField()),
                ("source", models.TextField()),
                ("path", models.JSONField()),
                ("fingerprint", models.TextField()),
                ("twin", models.IntegerField(default=0)),
                ("spots", models.JSONField(default=list)),
                ("other_prefix", models.TextField(null=True)),
                ("other_key", models.TextField(null=True)),
                ("other_path", models.JSONField(default=list)),
                ("other_fingerprint", models.TextField(default="")),
                ("other_twin", models.IntegerField(default=0)),
                ("other_spots", models.JSONField(default=list)),
                ("account", models.TextField(default="")),
                ("note", models.TextField(default="")),
                (
                    "state",
                    models.TextField(
                        choices=[("open", "Open"), ("asked", "Asked"), ("dismissed", "Dismissed")], default="open"
                    ),
                ),
                ("snoozed_until", models.DateTimeField(null=True)),
                ("assignee", models.TextField(default="")),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Mark",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("person", models.TextField()),
                (
                    "candidates",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("prefix", models.TextField()),
                ("key", models.TextField()),
                ("kind", models.TextField(choices=[("pin", "Pin"), ("ask", "Ask"), ("expiry", "Expiry")])),
                ("path", models.JSONField()),
                ("fingerprint", models.TextField()),
                ("note", models.TextField(default="")),
                ("until", models.DateTimeField(null=True)),
                ("account", models.TextField()),
                ("at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="MemoryScan",
            fields=[
                (
                    "entry",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        serialize=False,
                        to="memoryadmin.catalogentry",
                    ),
                ),
                ("due", models.DateTimeField(null=True)),
                (
                    "suspects",
                    django.contrib.postgres.fields.ArrayField(
                        base_field=models.BigIntegerField(), null=True, size=None
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PersonScan",
            fields=[
                (
                    "person",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        primary_key=True,
                        serialize=False,
                        to="memoryadmin.person",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Quarantined",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("person", models.TextField()),
                (
                    "candidates",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("prefix", models.TextField()),
                ("key", models.TextField()),
                ("path", models.JSONField()),
                ("row", models.JSONField()),
                ("position", models.IntegerField(default=0)),
                ("twin", models.BooleanField(default=False)),
                ("secrets", models.JSONField(default=list)),
                ("vectors", models.JSONField(default=dict)),
                ("vectors_of", models.TextField(default="")),
                ("reason", models.TextField()),
                ("account", models.TextField()),
                ("at", models.DateTimeField()),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "origin",
                    models.TextField(
                        choices=[("queue", "Bulk action"), ("retraction", "Retraction"), ("policy", "Policy")]
                    ),
                ),
                (
                    "state",
                    models.TextField(
                        choices=[
                            ("planning", "Looking"),
                            ("preview", "Preview"),
                            ("waiting", "Needs approval"),
                            ("active", "Running"),
                            ("done", "Done"),
                            ("undoing", "Undoing"),
                            ("undone", "Undone"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="planning",
                    ),
                ),
                ("act", models.TextField()),
                ("policy", models.JSONField(null=True)),
                ("automatic", models.BooleanField(default=False)),
                ("question", models.TextField(default="")),
                ("expires_at", models.DateTimeField(null=True)),
                ("started_by", models.TextField()),
                ("approved_by", models.TextField(default="")),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished_at", models.DateTimeField(null=True)),
                ("store_size", models.BigIntegerField(default=0)),
                ("counts", models.JSONField(default=dict)),
                ("error", models.TextField(default="")),
            ],
        ),
        migrations.CreateModel(
            name="RunItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("person", models.TextField()),
                (
                    "candidates",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("prefix", models.TextField()),
                ("key", models.TextField()),
                ("token", models.TextField()),
                ("path", models.JSONField(default=list)),
                ("fingerprint", models.TextField(default="")),
                ("subject", models.BigIntegerField(null=True)),
                ("reason", models.TextField()),
                (
                    "outcome",
                    models.TextField(
                        choices=[
                            ("pending", "To do"),
                            ("done", "Done"),
                            ("pinned", "Left: pinned"),
                            ("held", "Left: under a hold or restriction"),
                            ("changed", "Left: changed or decided meanwhile"),
                            ("restored", "Left: staff put it back lately"),
                            ("shared", "Left: several people used it"),
                            ("delta", "Left: its DeltaChannel needs the old checkpoints"),
                            ("shallow", "Left: the shallow saver keeps no old checkpoints"),
                            ("refused", "Left: not possible"),
                            ("undone", "Undone"),
                            ("overtaken", "Not undone: changed since"),
                        ],
                        default="pending",
                    ),
                ),
                ("revisions", models.JSONField(default=list)),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ScanState",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("settings", models.CharField(default="", max_length=32)),
                ("finished_at", models.DateTimeField(null=True)),
                ("judge_failed_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("day", models.DateField(unique=True)),
                ("findings", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="ThreadOwner",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("person", models.TextField()),
                (
                    "candidates",
                    django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
                ),
                ("thread_id", models.TextField()),
                ("origin", models.TextField(choices=[("hand", "Hand"), ("pruning", "Pruning")])),
                ("account", models.TextField()),
                ("at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="catalogentry",
            name="ends",
            field=django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), null=True, size=None),
        ),
        migrations.AddField(
            model_name="catalogentry",
            name="sensitive",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="conversation",
            name="size",
            field=models.BigIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="conversation",
            name="started",
            field=models.DateTimeField(null=True),
        ),
        migrations.AddField(
            model_name="revision",
            name="alert",
            field=models.TextField(
                choices=[
                    ("overwrote", "The agent overwrote a correction"),
                    ("quarantined_again", "The agent wrote a quarantined fact again"),
                ],
                default="",
            ),
        ),
        migrations.AddField(
            model_name="revision",
            name="alert_seen",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="revision",
            name="conversations",
            field=django.contrib.postgres.fields.ArrayField(base_field=models.TextField(), default=list, size=None),
        ),
        migrations.AddField(
            model_name="revision",
            name="displaced",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="revision",
            name="expires_at",
            field=models.DateTimeField(null=True),
        ),
        migrations.AlterField(
            model_name="auditentry",
            name="action",
            field=models.TextField(
                choices=[
                    ("account.signed_in", "Signed in"),
                    ("account.sign_in_failed", "Sign-in failed"),
                    ("account.signed_out", "Signed out"),
                    ("account.added", "Added an account"),
                    ("account.password_changed", "Changed their password"),
                    ("configuration.saved", "Saved the configuration"),
                    ("person.viewed", "Viewed a person"),
                    ("person.exported", "Exported a person"),
                    ("memory.added", "Added"),
                    ("memory.edited", "Edited"),
                    ("memory.deleted", "Deleted"),
                    ("memory.confirmed", "Confirmed"),
                    ("memory.expiry_changed", "Changed the expiry"),
                    ("memory.change_undone", "Undid a change"),
                    ("memory.forgotten", "Forgot permanently"),
                    ("memory.pinned", "Pinned"),
                    ("memory.to_ask_again", "Marked to ask again"),
                    ("memory.fact_expiry_set", "Set a fact's expiry"),
                    ("memory.mark_removed", "Removed a pin, a question or an expiry"),
                    ("memory.fact_expired", "Removed an expired fact"),
                    ("memory.quarantined", "Quarantined"),
                    ("memory.restored", "Restored from quarantine"),
                    ("memory.replaced", "Superseded"),
                    ("memory.merged", "Merged"),
                    ("memory.words_redacted", "Redacted"),
                    ("secret.revealed", "Revealed a secret"),
                    ("finding.flagged", "Flagged a fact"),
                    ("finding.assigned", "Assigned findings"),
                    ("finding.dismissed", "Dismissed findings"),
                    ("finding.snoozed", "Snoozed findings"),
                    ("finding.reopened", "Reopened findings"),
                    ("quarantine.purged", "Purged quarantine"),
                    ("history.purged", "Purged history"),
                    ("run.started", "Started a run"),
                    ("run.stopped", "Stopped a run"),
                    ("run.undone", "Began undoing a run"),
                    ("agent.added", "The agent added"),
                    ("agent.changed", "The agent changed"),
                    ("agent.deleted", "The agent deleted"),
                    ("memory.rolled_back", "Rolled back"),
                    ("alert.write_accepted", "Accepted a write of the agent's"),
                    ("capture.on", "Switched capture on"),
                    ("capture.off", "Switched capture off"),
                    ("embeddings.repaired", "Repaired embeddings"),
                    ("conversation.viewed", "Read a conversation"),
                    ("conversation.assigned", "Changed whose a conversation is"),
                    ("conversation.deletion_begun", "Began deleting a conversation"),
                    ("conversation.deleted", "Deleted a conversation"),
                    ("conversation.pruning_begun", "Began pruning a conversation"),
                    ("conversation.pruned", "Pruned a conversation"),
                    ("erasure.begun", "Began an erasure"),
                    ("erasure.executed", "Erased a person's data"),
                    ("erasure.recounted", "Recounted after an erasure"),
                    ("erasure.nothing_found", "Found nothing to erase"),
                    ("erasure.repeated", "Erased late writes"),
                    ("memory.redacted", "Redacted a mention"),
                    ("conversation.decided", "Erased or redacted a conversation"),
                    ("memory.superseded", "Kept a newer version over a restricted one"),
                    ("request.opened", "Opened a request"),
                    ("request.updated", "Updated a request"),
                    ("request.extended", "Extended a request"),
                    ("request.proposed", "Asked for a second approval"),
                    ("request.approved", "Approved an erasure"),
                    ("request.refused", "Refused a request"),
                    ("request.closed", "Closed a request"),
                    ("request.expired", "Deleted expired request records"),
                    ("hold.placed", "Placed a legal hold"),
                    ("hold.released", "Released a legal hold"),
                    ("restriction.placed", "Restricted a person"),
                    ("restriction.moved", "Moved restricted data aside"),
                    ("restriction.lifted", "Lifted a restriction"),
                    ("consent.recorded", "Recorded a legal basis"),
                    ("consent.withdrawn", "Recorded a withdrawal"),
                    ("link.issued", "Issued a customer link"),
                    ("link.revoked", "Revoked customer links"),
                    ("alert.accepted", "Accepted that a person came back"),
                    ("ledger.exported", "Exported the ledger"),
                    ("ledger.replayed", "Replayed a ledger"),
                    ("sweep.started", "Started a sweep"),
                    ("sweep.deleted", "Swept expired memories"),
                    ("audit.exported", "Exported the audit log"),
                ]
            ),
        ),
        migrations.AlterField(
            model_name="confirmation",
            name="entry",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="memoryadmin.auditentry"
            ),
        ),
        migrations.AlterField(
            model_name="revision",
            name="action",
            field=models.TextField(
                choices=[
                    ("account.signed_in", "Signed in"),
                    ("account.sign_in_failed", "Sign-in failed"),
                    ("account.signed_out", "Signed out"),
                    ("account.added", "Added an account"),
                    ("account.password_changed", "Changed their password"),
                    ("configuration.saved", "Saved the configuration"),
                    ("person.viewed", "Viewed a person"),
                    ("person.exported", "Exported a person"),
                    ("memory.added", "Added"),
                    ("memory.edited", "Edited"),
                    ("memory.deleted", "Deleted"),
                    ("memory.confirmed", "Confirmed"),
                    ("memory.expiry_changed", "Changed the expiry"),
                    ("memory.change_undone", "Undid a change"),
                    ("memory.forgotten", "Forgot permanently"),
                    ("memory.pinned", "Pinned"),
                    ("memory.to_ask_again", "Marked to ask again"),
                    ("memory.fact_expiry_set", "Set a fact's expiry"),
                    ("memory.mark_removed", "Removed a pin, a question or an expiry"),
                    ("memory.fact_expired", "Removed an expired fact"),
                    ("memory.quarantined", "Quarantined"),
                    ("memory.restored", "Restored from quarantine"),
                    ("memory.replaced", "Superseded"),
                    ("memory.merged", "Merged"),
                    ("memory.words_redacted", "Redacted"),
                    ("secret.revealed", "Revealed a secret"),
                    ("finding.flagged", "Flagged a fact"),
                    ("finding.assigned", "Assigned findings"),
                    ("finding.dismissed", "Dismissed findings"),
                    ("finding.snoozed", "Snoozed findings"),
                    ("finding.reopened", "Reopened findings"),
                    ("quarantine.purged", "Purged quarantine"),
                    ("history.purged", "Purged history"),
                    ("run.started", "Started a run"),
                    ("run.stopped", "Stopped a run"),
                    ("run.undone", "Began undoing a run"),
                    ("agent.added", "The agent added"),
                    ("agent.changed", "The agent changed"),
                    ("agent.deleted", "The agent deleted"),
                    ("memory.rolled_back", "Rolled back"),
                    ("alert.write_accepted", "Accepted a write of the agent's"),
                    ("capture.on", "Switched capture on"),
                    ("capture.off", "Switched capture off"),
                    ("embeddings.repaired", "Repaired embeddings"),
                    ("conversation.viewed", "Read a conversation"),
                    ("conversation.assigned", "Changed whose a conversation is"),
                    ("conversation.deletion_begun", "Began deleting a conversation"),
                    ("conversation.deleted", "Deleted a conversation"),
                    ("conversation.pruning_begun", "Began pruning a conversation"),
                    ("conversation.pruned", "Pruned a conversation"),
                    ("erasure.begun", "Began an erasure"),
                    ("erasure.executed", "Erased a person's data"),
                    ("erasure.recounted", "Recounted after an erasure"),
                    ("erasure.nothing_found", "Found nothing to erase"),
                    ("erasure.repeated", "Erased late writes"),
                    ("memory.redacted", "Redacted a mention"),
                    ("conversation.decided", "Erased or redacted a conversation"),
                    ("memory.superseded", "Kept a newer version over a restricted one"),
                    ("request.opened", "Opened a request"),
                    ("request.updated", "Updated a request"),
                    ("request.extended", "Extended a request"),
                    ("request.proposed", "Asked for a second approval"),
                    ("request.approved", "Approved an erasure"),
                    ("request.refused", "Refused a request"),
                    ("request.closed", "Closed a request"),
                    ("request.expired", "Deleted expired request records"),
                    ("hold.placed", "Placed a legal hold"),
                    ("hold.released", "Released a legal hold"),
                    ("restriction.placed", "Restricted a person"),
                    ("restriction.moved", "Moved restricted data aside"),
                    ("restriction.lifted", "Lifted a restriction"),
                    ("consent.recorded", "Recorded a legal basis"),
                    ("consent.withdrawn", "Recorded a withdrawal"),
                    ("link.issued", "Issued a customer link"),
                    ("link.revoked", "Revoked customer links"),
                    ("alert.accepted", "Accepted that a person came back"),
                    ("ledger.exported", "Exported the ledger"),
                    ("ledger.replayed", "Replayed a ledger"),
                    ("sweep.started", "Started a sweep"),
                    ("sweep.deleted", "Swept expired memories"),
                    ("audit.exported", "Exported the audit log"),
                ]
            ),
        ),
        migrations.AlterField(
            model_name="revision",
            name="entry",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="revision",
                to="memoryadmin.auditentry",
            ),
        ),
        migrations.AlterField(
            model_name="revision",
            name="vectors",
            field=models.JSONField(default=dict, null=True),
        ),
        migrations.AddIndex(
            model_name="catalogentry",
            index=django.contrib.postgres.indexes.GinIndex(
                condition=models.Q(("ends__isnull", False)), fields=["ends"], name="catalog_ends"
            ),
        ),
        migrations.AddIndex(
            model_name="person",
            index=django.contrib.postgres.indexes.HashIndex(fields=["name"], name="person_name"),
        ),
        migrations.AddIndex(
            model_name="person",
            index=django.contrib.postgres.indexes.GinIndex(fields=["contact_keys"], name="person_contacts"),
        ),
        migrations.AddIndex(
            model_name="revision",
            index=models.Index(fields=["at"], name="revision_at"),
        ),
        migrations.AddIndex(
            model_name="revision",
            index=models.Index(
                condition=models.Q(("expires_at__isnull", False)), fields=["expires_at"], name="revision_expiry"
            ),
        ),
        migrations.AddIndex(
            model_name="revision",
            index=models.Index(condition=models.Q(("alert__gt", "")), fields=["-at", "-id"], name="revision_alerts"),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(fields=["person"], name="finding_person"),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                condition=models.Q(("candidates", []), _negated=True), fields=["id"], name="finding_ambiguous"
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(fields=["prefix", "key"], name="finding_address"),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(
                condition=models.Q(("other_key__isnull", False)),
                fields=["other_prefix", "other_key"],
                name="finding_other",
            ),
        ),
        migrations.AddIndex(
            model_name="finding",
            index=models.Index(fields=["-severity", "id"], name="finding_queue"),
        ),
        migrations.AddField(
            model_name="mark",
            name="entry",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="memoryadmin.auditentry"
            ),
        ),
        migrations.AddIndex(
            model_name="memoryscan",
            index=models.Index(condition=models.Q(("due__isnull", False)), fields=["due"], name="memoryscan_due"),
        ),
        migrations.AddIndex(
            model_name="memoryscan",
            index=django.contrib.postgres.indexes.GinIndex(
                condition=models.Q(("suspects__isnull", False)), fields=["suspects"], name="memoryscan_suspects"
            ),
        ),
        migrations.AddField(
            model_name="quarantined",
            name="entry",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.DO_NOTHING, related_name="+", to="memoryadmin.auditentry"
            ),
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["-started_at", "-id"], name="run_newest"),
        ),
        migrations.AddField(
            model_name="runitem",
            name="run",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name="items", to="memoryadmin.run"
            ),
        ),
        migrations.AddIndex(
            model_name="threadowner",
            index=models.Index(fields=["person"], name="threadowner_person"),
        ),
        migrations.AddIndex(
            model_name="threadowner",
            index=models.Index(
                condition=models.Q(("candidates", []), _negated=True), fields=["id"], name="threadowner_ambiguous"
            ),
        ),
        migrations.AddConstraint(
            model_name="threadowner",
            constraint=models.UniqueConstraint(fields=("thread_id", "person"), name="threadowner_once"),
        ),
        migrations.AddIndex(
            model_name="mark",
            index=models.Index(fields=["person"], name="mark_person"),
        ),
        migrations.AddIndex(
            model_name="mark",
            index=models.Index(
                condition=models.Q(("candidates", []), _negated=True), fields=["id"], name="mark_ambiguous"
            ),
        ),
        migrations.AddIndex(
            model_name="mark",
            index=models.Index(fields=["prefix", "key"], name="mark_address"),
        ),
        migrations.AddIndex(
            model_name="mark",
            index=models.Index(condition=models.Q(("until__isnull", False)), fields=["until"], name="mark_expiry"),
        ),
        migrations.AddIndex(
            model_name="quarantined",
            index=models.Index(fields=["person"], name="quarantined_person"),
        ),
        migrations.AddIndex(
            model_name="quarantined",
            index=models.Index(
                condition=models.Q(("candidates", []), _negated=True), fields=["id"], name="quarantined_ambiguous"
            ),
        ),
        migrations.AddIndex(
            model_name="quarantined",
            index=models.Index(fields=["prefix", "key"], name="quarantined_address"),
        ),
        migrations.AddIndex(
            model_name="quarantined",
            index=models.Index(fields=["-at", "-id"], name="quarantined_newest"),
        ),
        migrations.AddIndex(
            model_name="runitem",
            index=models.Index(fields=["person"], name="runitem_person"),
        ),
        migrations.AddIndex(
            model_name="runitem",
            index=models.Index(
                condition=models.Q(("candidates", []), _negated=True), fields=["id"], name="runitem_ambiguous"
            ),
        ),
        migrations.AddIndex(
            model_name="runitem",
            index=models.Index(fields=["prefix", "key"], name="runitem_address"),
        ),
        migrations.AddIndex(
            model_name="runitem",
            index=models.Index(fields=["run", "outcome", "id"], name="runitem_order"),
        ),
        migrations.AddConstraint(
            model_name="runitem",
            constraint=models.UniqueConstraint(fields=("run", "token"), name="runitem_once"),
        ),
    ]
